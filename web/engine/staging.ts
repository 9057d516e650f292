// Copies of JavaScript's values in the core's memory. They all die together, and an arena that is
// reused for values of the same sizes allocates nothing.
import type { Core } from "./core.ts";
import { type NumberArray, typesByCode } from "./element-types.ts";
import { type CoreTensor, type CoreValue, Kind } from "./engine.ts";
import type { Pointer } from "./exports.ts";
import { StringField, ValueField } from "./layouts.ts";

export class Staging {
  readonly #core: Core;
  readonly #arena: Pointer;

  constructor(core: Core) {
    this.#core = core;
    this.#arena = core.checked(core.c.web_arena_create());
  }

  reset(): void {
    this.#core.c.web_arena_reset(this.#arena);
  }

  release(): void {
    this.#core.c.web_arena_release(this.#arena);
  }

  /** Zeroed memory. */
  bytes(count: number): Pointer {
    return this.#core.checked(this.#core.c.web_arena_alloc(this.#arena, count));
  }

  words(values: readonly number[]): Pointer {
    const address = this.bytes(4 * values.length);
    this.#core.glue.HEAPU32.set(values, address / 4);
    return address;
  }

  /** A terminated string, which is also the data of a weft_string of `size` bytes. */
  text(text: string, size = this.#core.glue.lengthBytesUTF8(text)): Pointer {
    const address = this.bytes(size + 1);
    this.#core.glue.stringToUTF8(text, address, size + 1);
    return address;
  }

  /** An array of weft_value. */
  values(values: readonly CoreValue[]): Pointer {
    const stride = 4 * ValueField.count;
    const address = this.bytes(stride * values.length);
    for (let i = 0; i < values.length; i++) {
      this.fillValue(address + stride * i, values[i] as CoreValue);
    }
    return address;
  }

  /** Fills in the zeroed weft_value at `address`. */
  fillValue(address: Pointer, value: CoreValue): void {
    if (!value) {
      return;
    }
    const core = this.#core;
    const isTensor = value.kind === Kind.tensor;
    const dims = isTensor ? value.dims : [value.items.length];
    core.setWord(address, ValueField.kind, value.kind);
    core.setWord(address, ValueField.type, value.type);
    core.setWord(address, ValueField.rank, dims.length);
    core.setWord(address, ValueField.dims, this.#dims(dims));
    core.setWord(address, ValueField.data, isTensor ? this.#data(value) : this.values(value.items));
  }

  #dims(dims: readonly number[]): Pointer {
    const address = this.bytes(8 * dims.length);
    for (let i = 0; i < dims.length; i++) {
      this.#core.setInt64(address, i, dims[i] as number);
    }
    return address;
  }

  #data({ type, data }: CoreTensor): Pointer {
    const ArrayClass = typesByCode.get(type)?.Array;
    if (!ArrayClass) {
      return this.#strings(data as readonly string[]);
    }
    const address = this.bytes((data as NumberArray).byteLength);
    this.#core.view(ArrayClass).set(data as never, address / ArrayClass.BYTES_PER_ELEMENT);
    return address;
  }

  #strings(strings: readonly string[]): Pointer {
    const core = this.#core;
    const address = this.bytes(4 * StringField.count * strings.length);
    strings.forEach((text, i) => {
      const size = core.glue.lengthBytesUTF8(text);
      core.setWord(address, StringField.count * i + StringField.data, this.text(text, size));
      core.setWord(address, StringField.count * i + StringField.size, size);
    });
    return address;
  }
}
