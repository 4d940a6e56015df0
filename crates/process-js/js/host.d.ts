/** The sandbox's one way out. */
declare function callHost(name: string, ...parameters: unknown[]): import("mig").Value;

declare var console: Record<string, (...parts: unknown[]) => void>;
