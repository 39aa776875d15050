// Runs first in each JavaScript context. See functions.py for the callers and conversion.py for the encoding.
globalThis.setTimeout = globalThis.clearTimeout = undefined; // mini-racer adds these, and BigQuery lacks them.

const __udf = (() => {
  const { stringify } = JSON; // A library may replace the global.
  const AGGREGATE_FUNCTIONS = ["initialState", "aggregate", "merge", "finalize"];

  // Returns [JavaScript type, text] for a scalar. A type is a name, [element type] or {fields: [[name, type]]}.
  function encodeValue(value, type) {
    if (value === undefined || value === null) return null;
    if (type === "JSON") return ["json", stringify(value) ?? "null"];
    const isTypedArray = ArrayBuffer.isView(value);
    if (Array.isArray(type) && (Array.isArray(value) || isTypedArray)) {
      return ["array", Array.from(value, (element) => encodeValue(element, type[0]))];
    }
    if (type.fields && typeof value === "object") {
      return ["struct", type.fields.map(([name, fieldType]) => encodeValue(value[name], fieldType))];
    }
    if (type === "BYTES" && value instanceof Uint8Array) return ["bytes", Array.from(value)];
    if (type !== "STRING" && value instanceof Date && !isNaN(value)) {
      return ["date", value.getTime(), Number(value.microsecond ?? 0) % 1000 || 0];
    }
    return [typeof value, type === "FLOAT64" && Object.is(value, -0) ? "-0" : String(value).toWellFormed()];
  }

  // Returns a JSON response, or a promise of one.
  function respond(computeValue, type) {
    const encodeError = (error) => stringify({ error: String(error).toWellFormed() });
    const encodeResult = (value) => stringify({ result: encodeValue(value, type) });
    try {
      const value = computeValue();
      return value instanceof Promise ? value.then(encodeResult).catch(encodeError) : encodeResult(value);
    } catch (error) {
      return encodeError(error);
    }
  }

  // Copies the data of an aggregation state without its methods, as BigQuery's serialization does.
  function copyState(value) {
    if (typeof value === "function" || typeof value === "symbol") {
      throw new TypeError(`The aggregation state contains a ${typeof value}, which is not serializable`);
    }
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(copyState);
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof Date) return Object.assign(new Date(value), value);
    if (value instanceof Set) return new Set(copyState([...value]));
    if (value instanceof Map) return new Map(copyState([...value]));
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copyState(field)]));
  }

  // Aggregates `rows` as one partition, then serializes that state and merges it into an initial state.
  function aggregateRows(module, rows, constants) {
    for (const name of AGGREGATE_FUNCTIONS) {
      if (typeof module[name] !== "function") throw new TypeError(`The function ${name} is not exported`);
    }
    const { serialize = (state) => state, deserialize = (state) => state } = module;
    const transferState = (state) => deserialize(copyState(serialize(state, ...constants)), ...constants);
    const state = module.initialState(...constants);
    if (rows.length > 0) {
      const partialState = module.initialState(...constants);
      for (const row of rows) module.aggregate(partialState, ...row, ...constants);
      module.merge(state, transferState(partialState), ...constants);
    }
    return module.finalize(state, ...constants);
  }

  const moduleFactories = new Map();
  const moduleExports = new Map();

  // Returns the exports of the module whose URI ends with `path`, and evaluates it on first use.
  function importModule(path) {
    const suffix = `/${path.replace(/^\.?\//, "")}`;
    const uri = [...moduleFactories.keys()].find((key) => key === path || key.endsWith(suffix));
    if (uri === undefined) throw new ReferenceError(`Module ${path} is not in the library option`);
    if (!moduleExports.has(uri)) {
      moduleExports.set(uri, {});
      moduleFactories.get(uri)(moduleExports.get(uri));
    }
    return moduleExports.get(uri);
  }

  return {
    respond,
    aggregateRows,
    importModule,
    defineModule: (uri, factory) => void moduleFactories.set(uri, factory),
    makeTimestamp: (milliseconds, microsecond) => Object.assign(new Date(milliseconds), { microsecond }),
  };
})();
