// What the page's sections share. Text only ever goes in as text, since much of it is a model's.

/**
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(parent, selector, kind) {
  const element = parent.querySelector(selector);
  if (!(element instanceof kind)) {
    throw new Error(`The page has no ${selector}`);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(string | Node)[]} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * @param {HTMLElement} section
 * @param {string} selector
 * @param {string} text
 */
export function say(section, selector, text) {
  find(section, selector, HTMLElement).textContent = text;
}

/**
 * @param {HTMLElement} section
 * @param {{ label: string, share: number, figure: string }[]} bars Shares go from 0 to 1.
 */
export function showBars(section, bars) {
  const items = bars.map(({ label, share, figure }) => {
    const item = make("li", make("span", label), make("span", figure));
    item.style.setProperty("--share", `${100 * Math.max(share, 0)}%`);
    return item;
  });
  find(section, ".bars", HTMLElement).replaceChildren(...items);
}

/**
 * @param {HTMLElement} section
 * @returns {(progress: import("weft-onnx").Progress) => void}
 */
export function progressIn(section) {
  const bar = find(section, "progress", HTMLProgressElement);
  return ({ loaded, total }) => {
    bar.hidden = false;
    if (total) {
      bar.value = loaded / total;
    } else {
      bar.removeAttribute("value");
    }
  };
}

/**
 * Does some work for a section, and shows there what went wrong, if anything does.
 * @param {HTMLElement} section
 * @param {() => Promise<void>} work
 */
export async function attempt(section, work) {
  say(section, ".error", "");
  try {
    await work();
  } catch (error) {
    say(section, ".error", error instanceof Error ? error.message : String(error));
  } finally {
    section.querySelector("progress")?.setAttribute("hidden", "");
  }
}

/**
 * Does `work` when the section's form is submitted, unless it is still doing it.
 * @param {HTMLElement} section
 * @param {(fields: FormData) => Promise<void>} work
 */
export function onSubmit(section, work) {
  const form = find(section, "form", HTMLFormElement);
  const button = find(form, "[type=submit]", HTMLButtonElement);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A button that is really disabled would lose the keyboard's focus.
    if (!button.ariaDisabled) {
      button.ariaDisabled = "true";
      await attempt(section, () => work(new FormData(form)));
      button.ariaDisabled = null;
    }
  });
}

/** @param {number} milliseconds */
export function formatTime(milliseconds) {
  return `${milliseconds.toFixed(milliseconds < 10 ? 2 : 0)} ms`;
}
