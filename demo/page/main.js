import { startDigits } from "./digits.js";
import { find } from "./dom.js";
import { startInspector } from "./inspect.js";
import { startRuntimePanel } from "./runtime.js";
import { startSearch } from "./search.js";

startRuntimePanel(find(document, "#runtime", HTMLElement));
startDigits(find(document, "#digits", HTMLElement));
startSearch(find(document, "#search", HTMLElement));
startInspector(find(document, "#inspect", HTMLElement));
