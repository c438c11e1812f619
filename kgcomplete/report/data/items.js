// What the list shows. An item proposes to add a triple, or to remove a fact and perhaps replace it.

const content = JSON.parse(document.getElementById("content").textContent);
const foldText = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();

/** Return a function from a cell to its term. One that the page lacks takes its stored name. */
function indexTerms(rows) {
  const terms = new Map();
  function addTerm(term) {
    const [labelText, descriptionText] = [`${term.id}\n${term.name}`, term.description].map(foldText);
    terms.set(term.cell, { ...term, labelText, descriptionText });
    return terms.get(term.cell);
  }
  rows.forEach(addTerm);
  return (cell, name) =>
    terms.get(cell) ?? addTerm({ cell, id: cell, name: name || cell, nameCell: name, description: "" });
}

const [getEntity, getRelation] = [content.entities, content.relations].map(indexTerms);

function buildTriple(cells, storedNames = []) {
  const terms = [getEntity, getRelation, getEntity].map((get, i) => get(cells[i], storedNames[i]));
  const [head, relation, tail] = terms;
  return { key: formatKey(cells), head, relation, tail, names: terms.map((term) => term.nameCell ?? "") };
}

/** `probability` is that of the triple being true, and `confidence` that of accepting the item. */
function buildItem({ cells, names, replacement, mirrors = [], ...fields }) {
  const isRemoval = fields.proposal === "removal";
  return {
    ...fields,
    ...buildTriple(cells, names),
    isRemoval,
    kind: replacement ? "move" : isRemoval ? "removal" : "addition",
    confidence: isRemoval && fields.probability !== undefined ? 1 - fields.probability : fields.probability,
    replacement: replacement && { ...replacement, ...buildTriple(replacement.cells) },
    mirrors: mirrors.map((mirror) => buildTriple(mirror)),
  };
}

const pageItems = content.items.map(buildItem);
const itemsByKey = new Map(pageItems.map((item) => [item.key, item]));
const pageKeys = new Set(
  pageItems.flatMap((item) => [item, ...item.mirrors, item.replacement ?? item].map(({ key }) => key)),
);

function buildRecordItem([key, { proposal, probability, names, reason }]) {
  return buildItem({ cells: parseKey(key), proposal, probability, names, reason });
}

const listEarlierItems = (decisions) =>
  decisions.list().filter(([key]) => !pageKeys.has(key)).map(buildRecordItem);

const listConflictItems = (decisions) =>
  [...decisions.conflicts.keys()].map(
    (key) => itemsByKey.get(key) ?? buildRecordItem([key, decisions.getRecord(key)]),
  );

const listEntities = ({ head, tail, replacement }) => [
  ...new Set([head, tail, ...(replacement ? [replacement.head, replacement.tail] : [])]),
];

const getDetails = ({ proposal, probability, names, reason }) => ({ proposal, probability, names, reason });

/** Return a record with what the page knows, and what one from 0.2.0 or from a model lacks. */
function completeRecord(key, record) {
  const names = record.names ?? buildTriple(parseKey(key)).names;
  const item = itemsByKey.get(key);
  // Such a record was about an addition: it must not become an accepted removal.
  return { ...(item?.isRemoval === false && getDetails(item)), ...record, names };
}

// By choice, whether the proposal is accepted and whether its replacement is added.
const CHOICES = {
  accept: [true, true],
  reject: [false, false],
  remove: [true, false],
  both: [false, true],
  clear: [null, false],
};

// By kind of item, the label of each choice that it has.
const CHOICE_LABELS = {
  addition: { accept: "Accept", reject: "Reject" },
  removal: { accept: "Remove", reject: "Keep" },
  move: { accept: "Move", reject: "Keep", remove: "Remove only", both: "Keep and add" },
};

function getStatus(item, decisions) {
  const label = decisions.getLabel(item.key);
  return label === null ? "open" : label !== item.isRemoval ? "accepted" : "rejected";
}

/** Return the key of CHOICES that the item's decisions amount to. */
function getChoice(item, decisions) {
  const status = getStatus(item, decisions);
  if (status === "open") return "clear";
  const isAccepted = status === "accepted";
  const isReplaced = item.replacement ? decisions.getLabel(item.replacement.key) === true : isAccepted;
  return Object.keys(CHOICES).find((name) => String(CHOICES[name]) === String([isAccepted, isReplaced]));
}

/** Return the [key, fields] pairs that a choice writes. */
function listChanges(item, choice, decisions) {
  const [isAccepted, isReplaced] = CHOICES[choice];
  const label = isAccepted === null ? null : isAccepted !== item.isRemoval;
  const { replacement } = item;
  const changes = [
    [item.key, { label, ...getDetails(item), replacementKey: isReplaced ? replacement?.key : undefined }],
    ...item.mirrors.map(({ key, names }) => [key, { label, proposal: "removal", names, reason: item.reason }]),
  ];
  if (!replacement) return changes;
  // The replacement may have been decided as an addition, or be that of another move.
  const record = decisions.getRecord(replacement.key);
  if (isReplaced && !record?.label) {
    changes.push([replacement.key, { label: true, ...getDetails(replacement), proposal: "replacement" }]);
  } else if (!isReplaced && record?.label && record.proposal === "replacement") {
    const isShared = ([key, other]) => key !== item.key && other.replacementKey === replacement.key;
    if (!decisions.list().some(isShared)) changes.push([replacement.key, { label: null }]);
  }
  return changes;
}
