// Shows the page that the URL names.

import { editor } from "./editor.js";
import { executions } from "./executions.js";
import { overview } from "./overview.js";

const name = location.pathname.split("/").pop();
const link = document.querySelector(`nav a[href="${name}"]`);
link.setAttribute("aria-current", "page");
document.title = `${link.textContent} · Rekindle`;
({ executions, sql: editor, overview })[name](document.getElementById("main"));
