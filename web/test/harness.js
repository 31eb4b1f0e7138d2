// Starts the viewer and a real browser, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const buildFolder =
  process.env.PW_BUILD_DIR ?? fileURLToPath(new URL("../../build", import.meta.url));
export const perfwright = join(buildFolder, "bin", "perfwright");

function findBrowser() {
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("No Chromium is on PATH; install it, or name it in CHROMIUM.");
  return found;
}

export function launchBrowser() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  return chromium.launch({ executablePath: findBrowser(), args });
}

/** Runs `perfwright view` in a folder, and gives its address and a way to stop it. */
export async function startViewer(cwd, ...words) {
  const server = spawn(perfwright, ["view", "--no-open", ...words], { cwd });
  let errors = "";
  server.stderr.on("data", (text) => (errors += text));
  const ended = once(server, "close");
  const failed = ended.then(() => Promise.reject(new Error(errors)));
  const [url] = await Promise.race([once(createInterface(server.stdout), "line"), failed]);
  return { url, stop: () => (server.kill(), ended) };
}

/** Waits until the page has had nothing to ask the server for a few frames. */
export function settled(page) {
  return page.evaluate(async () => {
    for (let calm = 0; calm < 5; calm++) {
      await new Promise(requestAnimationFrame);
      if (document.body.ariaBusy !== "false") calm = 0;
    }
  });
}
