// Prints the seconds from starting `perfwright view RUN` until a browser, which is running already,
// has drawn the timeline.
import { launchBrowser, startViewer } from "./harness.js";

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
// A browser that has just been launched is still starting its own processes.
await page.setContent("Ready");
await page.screenshot();
const started = performance.now();
const viewer = await startViewer(".", process.argv[2]);
try {
  await page.goto(`${viewer.url}#tab=timeline`);
  await page.evaluate(async () => {
    while (!document.querySelector(".tracks[data-drawn]")) await new Promise(requestAnimationFrame);
  });
  console.log((performance.now() - started) / 1000);
} finally {
  await browser.close();
  await viewer.stop();
}
