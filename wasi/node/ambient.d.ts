/** The command's glue, which scripts/lib/bundle.mjs supplies. */
declare module "weft:command-glue" {
  const startGlue: import("./glue.ts").StartGlue;
  export default startGlue;
}
