// The panel that shows one item: its entities, and what speaks for and against it.

const KIND_TITLES = { addition: "Add", removal: "Remove", move: "Move" };

function renderCard(entity, terms, onFilter) {
  const { id, name, description, types = [] } = entity;
  const button = createElement("button", "filter", "Filter");
  Object.assign(button, { title: "List only this entity's rows", onclick: () => onFilter(entity) });
  const card = createElement("div", "card", button, createElement("h3", "", ...highlightTerms(name, terms)));
  if (id !== name) card.append(createElement("code", "", ...highlightTerms(id, terms)));
  card.append(...types.map((type) => createElement("span", "type", type)));
  card.append(
    description
      ? createElement("p", "", ...highlightTerms(description, terms))
      : createElement("p", "faint", "No description on this page."),
  );
  return card;
}

function renderChain([links, measure, sentence], head) {
  const steps = links.flatMap(([label, direction, reaches]) => [
    createElement("span", `link ${["back", "loose", "forth"][direction + 1]}`, ...addWordBreaks(label)),
    createElement("span", "stop", ...addWordBreaks(reaches)),
  ]);
  const caption = createElement("p", "caption", measure);
  if (sentence) caption.append(": ", createElement("q", "", sentence));
  const start = createElement("span", "stop", ...addWordBreaks(head.name));
  return createElement("div", "lane", createElement("div", "steps", start, ...steps), caption);
}

function renderSupport(title, { head, tail, chains }) {
  const heading = createElement("h4", "", title);
  if (!chains.length) return [heading, createElement("p", "faint", "No fact or text speaks for it.")];
  const renderEnd = ({ name }) => createElement("b", "end", createElement("span", "", ...addWordBreaks(name)));
  const lanes = createElement("div", "lanes", ...chains.map((chain) => renderChain(chain, head)));
  return [heading, createElement("div", "picture", renderEnd(head), lanes, renderEnd(tail))];
}

function renderTexts(title, texts) {
  const items = texts.map((text) => createElement("li", "", text));
  return items.length ? [createElement("h4", "", title), createElement("ul", "", ...items)] : [];
}

function renderEvidence(item) {
  const reasons = item.reason?.split(" | ") ?? [];
  if (!item.chains) return renderTexts("The reason in its round", reasons);
  const { replacement } = item;
  const sections = item.isRemoval
    ? [renderTexts("Why it may be wrong", reasons)]
    : [renderSupport("For it", item), renderTexts("Against it", item.objections)];
  if (replacement) {
    sections.push(renderSupport("For the replacement", replacement));
    sections.push(renderTexts("Against the replacement", replacement.objections));
  }
  if (item.isRemoval) sections.push(renderSupport("For keeping the fact", item));
  const legend = "Arrows are facts of the graph. Dotted lines are computed similarities or mentions.";
  const hasChains = item.chains.length || replacement?.chains.length;
  return [...sections.flat(), ...(hasChains ? [createElement("p", "legend", legend)] : [])];
}

function renderNotes(item, decisions) {
  const notes = [];
  if (decisions.conflicts.has(item.key)) {
    const { label } = decisions.conflicts.get(item.key);
    const other = label === null ? "undecided" : label !== item.isRemoval ? "accepted" : "rejected";
    notes.push(`Another record has this as ${other}. Decide again to settle it.`);
  }
  if (item.replacement && decisions.getLabel(item.replacement.key) === false) {
    notes.push("The replacement was rejected as an addition. Moving the fact reverses that.");
  }
  for (const { head, relation, tail } of item.mirrors) {
    notes.push(`The decision also holds for its reverse: ${head.name} ${relation.name} ${tail.name}.`);
  }
  return notes.map((note) => createElement("p", "note", note));
}

function renderDetail(item, decisions, terms, onFilter) {
  const { relation, confidence } = item;
  const facts = [];
  if (!item.chains) facts.push(item.proposal === "replacement" ? "The replacement of a moved fact" : "Earlier round");
  if (confidence !== undefined) {
    facts.push(`${item.isRemoval ? "Probability of an error" : "Probability"} ${formatProbability(confidence)}`);
  }
  if (relation.quality) facts.push(relation.quality);
  if (relation.description) facts.push(`${relation.name}: ${relation.description}`);
  const cards = listEntities(item).map((entity) => renderCard(entity, terms, onFilter));
  return [
    renderTriple("h2", item, terms),
    createElement("p", "about", createElement("b", `kind ${item.kind}`, KIND_TITLES[item.kind]), facts.join(" · ")),
    ...renderNotes(item, decisions),
    createElement("div", "cards", ...cards),
    ...renderEvidence(item),
  ];
}
