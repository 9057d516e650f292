// Turns a load request into a weft_model.
import type { Core } from "./core.ts";
import type { LoadRequest, ProgressListener } from "./engine.ts";
import type { Pointer } from "./exports.ts";
import { ConstantField, DimensionField, OptionsField } from "./layouts.ts";
import { ModelFiles } from "./model-files.ts";
import { Staging } from "./staging.ts";

export function loadModel(
  core: Core,
  request: LoadRequest,
  onProgress: ProgressListener | undefined,
): Pointer {
  const staging = new Staging(core);
  const files = new ModelFiles(core, request, onProgress);
  let model = 0;
  try {
    core.glue.files = files;
    model = core.c.web_load(files.openModel(), stageOptions(core, staging, request));
    if (files.failure) {
      throw files.failure.error;
    }
    core.checked(model);
    files.reportDone();
    return model;
  } catch (error) {
    core.c.weft_model_release(model);
    throw error;
  } finally {
    core.glue.files = undefined;
    files.close();
    staging.release();
  }
}

/** A weft_options, which web_load completes. */
function stageOptions(core: Core, staging: Staging, request: LoadRequest): Pointer {
  const { states, constants, dimensions, disabledPasses } = request;
  const options = staging.bytes(4 * OptionsField.count);
  const setArray = (field: number, address: Pointer, length: number) => {
    core.setWord(options, field, address);
    core.setWord(options, field + 1, length);
  };
  const stateNames = states.flat().map((name) => staging.text(name));
  setArray(OptionsField.states, staging.words(stateNames), states.length);
  setArray(OptionsField.constants, stageConstants(core, staging, constants), constants.length);
  setArray(OptionsField.dimensions, stageDimensions(core, staging, dimensions), dimensions.length);
  core.setWord(options, OptionsField.disabledPasses, staging.text(disabledPasses));
  return options;
}

function stageConstants(core: Core, staging: Staging, list: LoadRequest["constants"]): Pointer {
  const array = staging.bytes(4 * ConstantField.count * list.length);
  list.forEach(([name, value], i) => {
    const constant = array + 4 * ConstantField.count * i;
    core.setWord(constant, ConstantField.name, staging.text(name));
    staging.fillValue(constant + 4 * ConstantField.value, value);
  });
  return array;
}

function stageDimensions(core: Core, staging: Staging, list: LoadRequest["dimensions"]): Pointer {
  const array = staging.bytes(4 * DimensionField.count * list.length);
  list.forEach(([name, size], i) => {
    const dimension = array + 4 * DimensionField.count * i;
    core.setWord(dimension, DimensionField.name, staging.text(name));
    core.setInt64(dimension, DimensionField.size / 2, size);
  });
  return array;
}
