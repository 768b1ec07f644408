//! The console's files. They hold no data, so anyone may have them.

use axum::{Router, response::Redirect, routing::get};
use http::header;

macro_rules! assets {
    ($($kind:literal: $($name:literal)*;)*) => { [$($(($name, $kind, include_str!(concat!("assets/", $name))),)*)*] };
}

pub fn router() -> Router {
    let assets = assets! {
        "text/css; charset=utf-8": "console.css";
        "image/svg+xml": "icon.svg";
        "text/javascript; charset=utf-8": "api.js" "bar.js" "catalog.js" "details.js" "dom.js" "editor.js" "executions.js"
            "format.js" "highlight.js" "main.js" "overview.js" "result.js" "timeline.js";
    };
    let assets = assets.map(|(name, kind, text)| (format!("/console/assets/{name}"), kind, text));
    let pages = ["executions", "sql", "overview"]
        .map(|page| (format!("/console/{page}"), "text/html; charset=utf-8", include_str!("assets/page.html")));
    let files = assets.into_iter().chain(pages).fold(Router::new(), |router, (path, kind, text)| {
        let opener = (header::HeaderName::from_static("cross-origin-opener-policy"), "same-origin");
        router.route(&path, get(([(header::CONTENT_TYPE, kind), opener], text)))
    });
    let home = || get(async || Redirect::temporary("/console/executions"));
    ["/", "/console", "/console/"].into_iter().fold(files, |router, path| router.route(path, home()))
}
