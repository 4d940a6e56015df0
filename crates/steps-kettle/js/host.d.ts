/** Asks the program that runs the script. */
declare function callHost(name: string, ...parameters: unknown[]): unknown;
