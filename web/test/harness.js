// Starts the viewer and a real browser, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import playwright from "playwright-core";

export const buildFolder =
  process.env.PW_BUILD_DIR ?? fileURLToPath(new URL("../../build", import.meta.url));
export const perfwright = join(buildFolder, "bin", "perfwright");

function findProgram(variable, ...names) {
  const candidates = names.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const found = process.env[variable] ?? candidates.find(existsSync);
  if (!found) throw new Error(`No ${names[0]} is on PATH; install it, or name it in ${variable}.`);
  return found;
}

/** Spares the work that no page can notice: history, thumbnails, animated toolbars, more processes. */
const frugalFirefox = {
  "browser.cache.disk.enable": false,
  "browser.chrome.site_icons": false,
  "browser.pagethumbnails.capturing_disabled": true,
  "dom.ipc.processPrelaunch.enabled": false,
  "extensions.webextensions.remote": false,
  "fission.autostart": false,
  "network.process.enabled": false,
  "places.history.enabled": false,
  "ui.prefersReducedMotion": 1,
};

/** A stock Firefox speaks only WebDriver BiDi, for which this Playwright has no public name yet. */
export function launchBrowser() {
  if (process.env.PW_BROWSER === "firefox") {
    return playwright._bidiFirefox.launch({
      executablePath: findProgram("FIREFOX", "firefox-esr", "firefox"),
      args: ["--kiosk"],
      firefoxUserPrefs: frugalFirefox,
    });
  }
  const executablePath = findProgram("CHROMIUM", "chromium", "chromium-browser", "google-chrome");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  return playwright.chromium.launch({ executablePath, args });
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
