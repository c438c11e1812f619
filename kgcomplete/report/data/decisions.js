// The decisions about one graph: those that came with the page, merged with those in the browser.
//
// A record's `label` is whether its triple is true, or null for a decision that was taken back. It
// may also have a `time`, the columns of the export, and `isExported` once it has left the browser.

const CSV_HEADER =
  "head,relation,tail,label,proposal,probability,head_name,relation_name,tail_name,reason,decided_at";

const quoteCell = (cell) => `"${cell.replaceAll('"', '""')}"`;

/** A triple's cells as the start of its CSV line, which is also its key. */
const formatKey = (cells) => cells.map(quoteCell).join(",");

const parseKey = (key) =>
  key.match(/(?:"[^"]*")+/g).map((cell) => cell.slice(1, -1).replaceAll('""', '"'));

/** The byte-order mark tells spreadsheets, and read_graph, that the file is UTF-8. */
function formatCSV(entries) {
  const lines = entries.map(([key, { label, proposal, probability, names, reason, time }]) => [
    ...[key, label ?? "undecided", quoteCell(proposal ?? ""), probability?.toPrecision(6)],
    ...[...(names ?? ["", "", ""]), reason ?? ""].map(quoteCell),
    time && new Date(time).toISOString(),
  ]);
  return `\ufeff${[CSV_HEADER, ...lines].join("\n")}\n`;
}

/** Return two records of one triple as the one that holds and the other. On a tie, `second` holds. */
const orderRecords = (first, second) =>
  (first.time ?? 0) > (second.time ?? 0) ? [first, second] : [second, first];

const mergeRecords = (winner, loser) => ({ ...loser, ...winner, time: winner.time });

class Decisions {
  /** By key, the record that another one overruled without the user's knowledge. */
  conflicts = new Map();
  #records = new Map();
  #embedded = new Map();
  #storage;
  #buildTime;

  constructor({ sketch, earlier, buildTime }, onExternalChange) {
    this.#storage = new DecisionStorage(sketch);
    this.#buildTime = buildTime;
    for (const { cells, ...record } of earlier) {
      const key = formatKey(cells);
      this.#embedded.set(key, [...(this.#embedded.get(key) ?? []), { ...record, isExported: true }]);
    }
    this.#loadAll();
    addEventListener("storage", (event) => {
      const key = this.#storage.parseKey(event.key);
      if (key === null) return;
      this.#load(key);
      onExternalChange();
    });
    // A page in the back-forward cache gets no storage events.
    addEventListener("pageshow", (event) => event.persisted && this.isSaved && this.#loadAll());
  }

  get isSaved() {
    return !this.#storage.hasFailed;
  }

  getRecord(key) {
    return this.#records.get(key);
  }

  getLabel(key) {
    return this.#records.get(key)?.label ?? null;
  }

  /** The [key, record] pairs of every round. */
  list() {
    return [...this.#records];
  }

  set(key, fields) {
    const previous = this.#records.get(key);
    // Whatever the clock says, this is later than everything that the page has shown.
    const time = Math.max(Date.now(), this.#buildTime + 1, (previous?.time ?? 0) + 1);
    const record = { ...previous, ...fields, time, isExported: previous?.isExported };
    // A model may know a decision that was exported, so taking that back is a row of the export.
    const isEmpty = record.label === null && !record.isExported;
    this.#store(key, isEmpty ? undefined : record);
    this.conflicts.delete(key);
  }

  markExported() {
    for (const [key, record] of this.list()) {
      if (!record.isExported) this.#store(key, { ...record, isExported: true });
    }
  }

  #store(key, record) {
    if (record) this.#records.set(key, record);
    else this.#records.delete(key);
    this.#storage.write(key, record);
  }

  #loadAll() {
    const keys = [...this.#records.keys(), ...this.#embedded.keys(), ...this.#storage.listKeys()];
    for (const key of new Set(keys)) this.#load(key);
  }

  #load(key) {
    const stored = this.#storage.read(key);
    const records = [...(this.#embedded.get(key) ?? []), ...(stored ? [stored] : [])];
    this.conflicts.delete(key);
    if (!records.length) return this.#records.delete(key);
    const merged = records.reduce((first, second) => mergeRecords(...orderRecords(first, second)));
    const overruled = records.findLast((record) => record.label !== merged.label);
    if (overruled && !(stored?.time > this.#buildTime)) this.conflicts.set(key, overruled);
    this.#records.set(key, { ...merged, isExported: records.some((record) => record.isExported) });
    // An older page in this browser would otherwise export the overruled decision again.
    if (stored?.time < merged.time) this.#storage.write(key, this.#records.get(key));
  }
}
