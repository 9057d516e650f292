// The same declarations for ES modules.
import type * as Weft from "./weft.cjs";

export * from "./weft.cjs";

declare const weft: Omit<typeof Weft, "default">;

export default weft;
