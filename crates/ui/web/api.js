// Calls to the server. The token is part of the page's own address, so every path is relative.

export class Refusal extends Error {
  /** @param {Problem[]} problems */
  constructor(problems) {
    super(problems[0]?.message);
    this.problems = problems;
  }
}

/** @param {unknown} error @returns {Problem[]} */
export function problemsOf(error) {
  if (error instanceof Refusal) return error.problems;
  return [{ level: "error", message: error instanceof Error ? error.message : String(error) }];
}

/** @template {keyof Answers} K @param {K} name @param {object} body @returns {Promise<Answers[K]>} */
export async function call(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is `mig ui` still running?");
  });
  if (response.status === 422) throw new Refusal((await response.json()).problems);
  if (!response.ok) throw new Error((await response.text()) || "The server failed. Its terminal says why.");
  return response.json();
}
