import { parseHtml, prepareRow, process, skipRow, source } from "mig";

source("site_stories", {
  extends: "csv",
  prepareRow(row) {
    row.set("heading", `${row.get("title")} (${row.get("year")})`);
  },
});

prepareRow("stories", (row) => {
  if (row.get("state") === "draft") skipRow("a draft");
});

process("site_clean_html", (html, _row, options) => {
  const body = parseHtml(html);
  for (const name of options.unwrap) {
    for (const element of body.select(`//${name}`)) element.unwrap();
  }
  return body.innerHTML;
});
