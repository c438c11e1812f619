// The figures above the list: the model's quality, and the decisions against its predictions.

function renderFigure([value, label, meaning]) {
  const figure = createElement("div", "figure", createElement("b", "", value), createElement("span", "", label));
  return Object.assign(figure, { title: meaning });
}

function drawQuality() {
  getElement("title").textContent = content.title;
  if (content.title) document.title += `: ${content.title}`;
  for (const id of ["figures", "all-figures"]) getElement(id).append(...content.figures.map(renderFigure));
  const [header, ...rows] = content.report;
  const renderCells = (tag, cells) => createElement("tr", "", ...cells.map((cell) => createElement(tag, "", cell)));
  getElement("report-rows").append(renderCells("th", header), ...rows.map((cells) => renderCells("td", cells)));
  getElement("report").hidden = !rows.length;
}

/** Compare the share of accepted proposals with the mean probability that the model gave them. */
function drawPrecision(records) {
  const lines = Object.entries({ addition: "Additions", removal: "Removals" }).flatMap(([kind, title]) => {
    const decided = records.filter(
      ({ proposal, label, probability }) => proposal === kind && label !== null && probability !== undefined,
    );
    if (!decided.length) return [];
    const isRemoval = kind === "removal";
    const acceptedCount = decided.filter(({ label }) => label !== isRemoval).length;
    const mean = decided.reduce((sum, { probability }) => sum + probability, 0) / decided.length;
    const observed = `${formatCount(acceptedCount)} of ${formatCount(decided.length)}`;
    const text = `${formatShare(acceptedCount / decided.length)} accepted (${observed})`;
    const predicted = `, ${formatShare(isRemoval ? 1 - mean : mean)} predicted`;
    return createElement("span", "", `${title}: `, createElement("b", "", text), predicted);
  });
  getElement("precision").replaceChildren(...lines);
}

function drawSummary(decisions, shownCount) {
  const statuses = Object.groupBy(pageItems, (item) => getStatus(item, decisions));
  const entries = decisions.list();
  const earlierCount = entries.filter(([key]) => !pageKeys.has(key)).length;
  const counts = [
    [shownCount, "shown"],
    ...["accepted", "rejected"].map((status) => [statuses[status]?.length ?? 0, status]),
    ...(earlierCount ? [[earlierCount, "earlier"]] : []),
  ];
  getElement("counts").textContent = counts.map(([count, word]) => `${formatCount(count)} ${word}`).join(" · ");
  getElement("export").textContent = `Export ${pluralize(entries.length, "row")}`;
  getElement("export").disabled = !entries.length;
  getElement("unsaved").hidden = decisions.isSaved;
  getElement("conflicts").hidden = getElement("conflicts-option").hidden = !decisions.conflicts.size;
  getElement("conflict-count").textContent = pluralize(decisions.conflicts.size, "triple");
  drawPrecision(entries.map(([key, record]) => completeRecord(key, record)));
}
