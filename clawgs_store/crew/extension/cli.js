// Runs `clawgs crew`, where the rules are.

import { execFile, spawn } from "node:child_process";

const { CLAWGS_PYTHON, PI_CLAW_PROJECT_ROOT: cwd } = process.env;
// With -P, a `clawgs_store` folder in the house is not imported in place of the real one.
const CREW = ["-P", "-m", "clawgs_store", "crew"];

// Resolves to the command's output, or fails with its error.
export function crew(args, input = "") {
  return new Promise((resolve, reject) => {
    const done = (error, out, errors) => (error ? reject(new Error(errors.trim() || error.message)) : resolve(out));
    execFile(CLAWGS_PYTHON, [...CREW, ...args], { cwd, maxBuffer: Infinity }, done).stdin.on("error", () => {}).end(input);
  });
}

export const startCrew = (args) => spawn(CLAWGS_PYTHON, [...CREW, ...args], { cwd });
