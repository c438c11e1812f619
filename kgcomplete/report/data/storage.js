// One graph's decisions in localStorage.
//
// A triple's label is an item of its own, which pages of 0.2.0 read and write too. The rest of its
// record is a second item, which holds only while it names the same label.

const GRAPHS = "kgcomplete/graphs";
const DETAILS = "kgcomplete/details/";

/** Estimate from their smallest hashes how much of the smaller graph the other one holds. */
function estimateOverlap(first, second) {
  const limit = Math.min(first.at(-1), second.at(-1));
  const [a, b] = [first, second].map((sketch) => sketch.filter((hash) => hash <= limit));
  const minSize = Math.min(8, first.length, second.length);
  return a.filter((hash) => b.includes(hash)).length / Math.max(minSize, Math.min(a.length, b.length));
}

/** Pages opened from files can share one storage, so each graph has a prefix of its own. */
function assignPrefix(sketch) {
  const graphs = JSON.parse(localStorage.getItem(GRAPHS)) ?? [];
  const same = graphs.find((graph) => String(graph.sketch) === String(sketch));
  if (same) return same.prefix;
  const related = graphs.findLast((graph) => estimateOverlap(graph.sketch, sketch) > 0.5);
  const prefix = related?.prefix ?? `kgcomplete/${graphs.length}/`;
  localStorage.setItem(GRAPHS, JSON.stringify([...graphs, { prefix, sketch }]));
  return prefix;
}

/** Free the space of the stored reasons, which are most of a record. */
function dropStoredReasons() {
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(DETAILS))) {
    const { reason, ...record } = JSON.parse(localStorage.getItem(name));
    if (reason) localStorage.setItem(name, JSON.stringify(record));
  }
}

class DecisionStorage {
  hasFailed = false;
  #prefix;

  constructor(sketch) {
    try {
      this.#prefix = assignPrefix(sketch);
    } catch {
      this.hasFailed = true; // the storage is full or disabled
    }
  }

  /** Return the triple's key in the name of a storage item, or null if it is not of this graph. */
  parseKey(name) {
    const rest = name?.startsWith(DETAILS) ? name.slice(DETAILS.length) : name;
    return this.#prefix && rest?.startsWith(this.#prefix) ? rest.slice(this.#prefix.length) : null;
  }

  listKeys() {
    return this.#prefix ? Object.keys(localStorage).flatMap((name) => this.parseKey(name) ?? []) : [];
  }

  read(key) {
    if (!this.#prefix) return undefined;
    const texts = this.#getNames(key).map((name) => localStorage.getItem(name));
    if (texts.every((text) => text === null)) return undefined;
    const [details, label] = texts.map((text) => JSON.parse(text));
    return details?.label === label ? details : { ...details, label, time: undefined, isExported: true };
  }

  /** Store a record, or delete it if it is undefined. */
  write(key, record) {
    if (!this.#prefix) return;
    const [detailsName, labelName] = this.#getNames(key);
    if (!record) return [labelName, detailsName].forEach((name) => localStorage.removeItem(name));
    const store = (details) => {
      localStorage.setItem(labelName, details.label);
      localStorage.setItem(detailsName, JSON.stringify(details));
    };
    try {
      try {
        store(record);
      } catch {
        if (!this.hasFailed) dropStoredReasons();
        store({ ...record, reason: undefined });
      }
    } catch {
      this.hasFailed = true;
    }
  }

  #getNames(key) {
    return [DETAILS + this.#prefix + key, this.#prefix + key];
  }
}
