//! Finds the settings of an Application that were changed through Argo CD's API, although the Application is declared
//! elsewhere.

use thin_vec::ThinVec;

use super::meta::{field_manager, managed_fields};
use crate::api::annotations::LAST_APPLIED;
use crate::api::text;
use crate::client::json::Json;
use crate::model::{OVERRIDE_SETTINGS, Override};

const MAX_OVERRIDES: usize = 20;

pub fn overrides(app: &Json) -> ThinVec<Override> {
    let (metadata, spec) = (&app["metadata"], &app["spec"]);
    let is_declaration = |entry: &Json| {
        let owned = &entry["fieldsV1"]["f:spec"];
        !is_api(entry) && (owned["f:project"].exists() || owned["f:destination"].exists())
    };
    // An app that was created through the API has no other declaration, so its settings override nothing.
    let api = managed_fields(metadata).filter(|entry| is_api(entry)).max_by_key(|entry| entry["time"].time());
    let Some(api) = api.filter(|_| managed_fields(metadata).any(is_declaration)) else { return ThinVec::new() };
    let applied = Json::parse(metadata["annotations"][LAST_APPLIED].str()).unwrap_or(Json::Null);
    // Without a last-applied annotation, the oldest sync is the best record of what was declared.
    let declared = if applied.exists() {
        &applied["spec"]
    } else {
        app.at("status.history").items().first().unwrap_or(&Json::Null)
    };
    let has_updater = metadata["annotations"].entries().any(|(key, _)| key.starts_with("argocd-image-updater."));

    let several = spec["sources"].items().iter().enumerate().map(|(index, source)| (Some(index), source));
    let mut found = ThinVec::new();
    for (index, source) in several.chain([(None, &spec["source"])]) {
        let before =
            index.map_or(&declared["source"], |index| declared["sources"].items().get(index).unwrap_or(&Json::Null));
        for setting in &OVERRIDE_SETTINGS {
            let owned = &api["fieldsV1"]["f:spec"];
            let (now, was) = (&source[setting.tool][setting.field], &before[setting.tool][setting.field]);
            let is_unchanged = now.to_value() == was.to_value();
            let is_owned = match index {
                // `spec.sources` has one owner for the whole list, so only a difference shows what was edited.
                Some(_) => owned["f:sources"].exists() && before.exists() && !is_unchanged,
                None => owned["f:source"][&format!("f:{}", setting.tool)][&format!("f:{}", setting.field)].exists(),
            };
            if !is_owned || !now.exists() || (is_unchanged && applied.exists()) {
                continue;
            }
            // The edit is older than the history if the oldest sync has it too.
            let is_known = before.exists() && !is_unchanged;
            // The manifest may have gained an entry since the oldest sync. Only a list's sole entry is surely the API's.
            let is_sure = is_known && (applied.exists() || now.items().len() == 1);
            let new =
                |entry, is_added| Override { source: index, setting, entry, is_added, writer: field_manager(api) };
            if !matches!(now, Json::Array(_)) {
                found.push(new(None, is_known && !was.exists()));
            }
            for (at, item) in now.items().iter().enumerate() {
                let name = item.text().unwrap_or(item["name"].str());
                let is_image = item.text().is_some() || item["forceString"].is_true() || name.contains("image");
                let is_declared = is_known && was.items().iter().any(|old| old.to_value() == item.to_value());
                let is_updaters = has_updater && is_image;
                if !is_declared && !is_updaters {
                    let entry = new(Some((at, text::clip(name, 300).into())), false);
                    let has_same_name = |old: &Json| {
                        let old = old.text().unwrap_or(old["name"].str());
                        Override { entry: Some((at, old.into())), ..entry.clone() }.name() == entry.name()
                    };
                    found.push(Override { is_added: is_sure && !was.items().iter().any(has_same_name), ..entry });
                }
            }
        }
    }
    found.truncate(MAX_OVERRIDES);
    found
}

/// Whether the `managedFields` entry is from Argo CD's API server, or from its CLI with `--core`.
fn is_api(entry: &Json) -> bool {
    let manager = entry["manager"].str();
    let is_cli = manager == "argocd"
        || ["linux", "darwin", "windows"].iter().any(|os| manager.starts_with(&format!("argocd-{os}")));
    manager == "argocd-server" || (is_cli && !entry["fieldsV1"]["f:status"].exists())
}
