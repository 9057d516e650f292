import type { Glue } from "./glue.ts";

const POINTER_BYTES = 4;
const EVERY_STREAM = 0;

/**
 * Runs C's `main`, and gives its exit code. The glue's own `callMain` would put the words on the
 * stack, which a long list of test cases overflows.
 */
export function callMain(glue: Glue, words: string[]): number {
  const list = glue._malloc((words.length + 1) * POINTER_BYTES);
  for (const [index, word] of words.entries()) {
    const bytes = Buffer.byteLength(word) + 1;
    const text = glue._malloc(bytes);
    glue.stringToUTF8(word, text, bytes);
    glue.setValue(list + index * POINTER_BYTES, text, "*");
  }
  glue.setValue(list + words.length * POINTER_BYTES, 0, "*");
  const exitCode = glue._main(words.length, list);
  glue._fflush(EVERY_STREAM);
  return exitCode;
}
