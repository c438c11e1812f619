// Small elements. Users' text only ever becomes text nodes.

const getElement = (id) => document.getElementById(id);
const formatCount = (number) => number.toLocaleString("en");
const formatShare = (share) => `${Math.round(100 * share)}%`;
const pluralize = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatProbability(probability) {
  if (probability === undefined) return "";
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : formatShare(probability);
}

function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** Let a long name break at its humps, dots and underscores, and not inside a word. */
const addWordBreaks = (name) =>
  name
    .slice(0, 200)
    .split(/(?<=\p{Ll})(?=\p{Lu})|(?<=[_./])/u)
    .flatMap((part) => [part, createElement("wbr", "")]);

/** Return the text as nodes, with <mark> around the folded search terms. */
function highlightTerms(text, terms) {
  if (!terms.length) return [text];
  // Folding changes lengths, so each unit of the folded text keeps the index of its character.
  const characters = [...text];
  const parts = characters.map(foldText);
  const sources = parts.flatMap((part, index) => Array(part.length).fill(index));
  const [folded, isMarked] = [parts.join(""), characters.map(() => false)];
  for (const term of terms) {
    for (let start = folded.indexOf(term); start >= 0; start = folded.indexOf(term, start + 1)) {
      isMarked.fill(true, sources[start], sources[start + term.length] ?? characters.length);
    }
  }
  const runs = [];
  characters.forEach((character, index) => {
    if (isMarked[index] !== isMarked[index - 1]) runs.push([isMarked[index], ""]);
    runs.at(-1)[1] += character;
  });
  return runs.map(([isMatch, run]) => (isMatch ? createElement("mark", "", run) : run));
}

/** For a move, the entity that changes is followed by its replacement. */
function renderTriple(tag, item, terms) {
  const renderName = (className, term) => createElement("bdi", className, ...highlightTerms(term.name, terms));
  const parts = ["head", "relation", "tail"].flatMap((role) => {
    const [term, next] = [item[role], (item.replacement ?? item)[role]];
    if (role === "relation") return renderName("relation", term);
    if (term === next) return renderName("name", term);
    return [renderName("name old", term), createElement("span", "arrow", "→"), renderName("name new", next)];
  });
  return createElement(tag, "triple", ...parts.flatMap((part) => [" ", part]).slice(1));
}
