// Line icons on a grid of 24.

import { s } from "./dom.js";

const PATHS = {
  add: "M12 5v14M5 12h14",
  check: "m5 13 4.5 4.5L19 7",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 4v5l3 2",
  close: "M6 6l12 12M18 6 6 18",
  code: "m8 7-5 5 5 5m8-10 5 5-5 5M13.5 5l-3 14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  database: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  down: "m6 9 6 6 6-6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zm10-3a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  file: "M6 3h8l5 5v13H6zm8 0v5h5M9 13h7m-7 4h7",
  filter: "M4 5h16l-6 8v6l-4 2v-8z",
  fit: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  flow: "M3 12h6c3 0 2-6 6-6h6M9 12c3 0 2 6 6 6h6M18 3l3 3-3 3m0 6 3 3-3 3",
  hop: "M4 12h16m-6-6 6 6-6 6",
  input: "M12 3v11m-4-4 4 4 4-4M4 15v5h16v-5",
  job: "M9 6h11M9 12h11M9 18h11M3 6l1 1 2-2M3 12l1 1 2-2M3 18l1 1 2-2",
  join: "M9 6a6 6 0 1 0 0 12A6 6 0 0 0 9 6zm6 0a6 6 0 1 0 0 12 6 6 0 0 0 0-12z",
  layers: "m12 3 9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5",
  message: "M4 5h16v11h-9l-4 4v-4H4z",
  minus: "M5 12h14",
  output: "M12 15V4M8 8l4-4 4 4M4 15v5h16v-5",
  play: "M7 4.5v15L19 12z",
  redo: "m15 5 5 5-5 5m5-5H9a5 5 0 0 0 0 10h3",
  reload: "M20 4v5h-5m4.5 0A8 8 0 1 0 20 13",
  save: "M4 4h13l3 3v13H4zm4 0v5h7V4M8 20v-6h8v6",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M13 4.5h4v5h-4zM7 14.5h4v5H7z",
  stop: "M6 6h12v12H6z",
  table: "M3 5h18v14H3zm0 5h18M3 14.5h18M9 10v9",
  theme: "M20 14A8.5 8.5 0 1 1 10 4a7 7 0 0 0 10 10z",
  transform: "M4 8h15m-4-4 4 4-4 4M20 16H5m4-4-4 4 4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5m4-5v5",
  undo: "m9 5-5 5 5 5m-5-5h11a5 5 0 0 1 0 10h-3",
  unknown: "M8.5 9a3.5 3.5 0 1 1 5 3.2C12.4 12.8 12 13.5 12 15m0 4v.01",
  up: "m6 15 6-6 6 6",
  warning: "M12 3 2 20h20zm0 7v4m0 3v.01",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name @param {Props} props */
export const icon = (name, props = {}) =>
  s(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", width: 16, height: 16, "aria-hidden": "true", ...props },
    s("path", { d: PATHS[name] }),
  );
