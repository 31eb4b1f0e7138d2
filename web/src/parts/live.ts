// An element whose contents come from the server and follow the state.
import { latest } from "../api";
import { type Child, emptyState, h, setChildren } from "../dom";
import { type Key, watch } from "../state";

/** `load` gets a life of its own, which ends when its contents are replaced. */
export function live(
  classes: string,
  life: AbortSignal,
  keys: Key[],
  load: (life: AbortSignal) => Child | Promise<Child>,
): HTMLElement {
  const element = h(`div.${classes}`);
  let shownLife = new AbortController();
  life.addEventListener("abort", () => shownLife.abort());
  const show = (contents: Child, contentsLife: AbortController): void => {
    shownLife.abort();
    shownLife = contentsLife;
    if (life.aborted) shownLife.abort();
    else setChildren(element, contents);
  };
  const refresh = latest(
    async () => {
      const contentsLife = new AbortController();
      if (!life.aborted) show(await load(contentsLife.signal), contentsLife);
    },
    (message) => show(emptyState("Nothing to show", message), new AbortController()),
  );
  watch(life, keys, refresh);
  return element;
}
