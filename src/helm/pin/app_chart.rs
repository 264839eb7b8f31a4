//! Runs the analysis of `preflight` on an app's chart, with the inputs that Argo CD gives it.

use super::error::PinError;
use super::options::PinOptions;
use crate::api::text;
use crate::client::discovery::ServedApis;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::decide::argocd::render_stable;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::renders::ChartRenderer;
use crate::helm::preflight::search::search_cure;
use crate::model::Application;
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::error::SnapshotError;
use crate::render::application::AppHelm;
use crate::render::chart::Chart;
use crate::render::overrides::ValuePath;
use crate::render::programs::Capabilities;

pub struct AppChart {
    pub analysis: ChartAnalysis,
    pub cure: Cure,
    /// The index of the app's source that the chart stands for.
    pub source: usize,
    /// The values of the cure that the app sets to something else today.
    pub overridden: Vec<ValuePath>,
    /// A sentence for each reason why the cure may not work in this cluster.
    pub obstacles: Vec<String>,
}

impl AppChart {
    pub async fn analyse(
        options: &PinOptions,
        (app, facts): (&App, &Application),
        chart: &str,
        progress: &dyn Progress,
    ) -> Result<Self, PinError> {
        let response = get(&app.hub, ObjectUrl::of(&app.id)).await;
        let json = response.map_err(|error| SnapshotError::unreadable(&app.id, error))?.value();
        let capabilities = Capabilities::of(&ServedApis::read(app.destination()).await.map_err(PinError::Discovery)?);
        let revisions = if facts.compared_as_specified() { &facts.compared.revisions[..] } else { &[] };
        let AppHelm { index, version, request, inline, absent_files } =
            AppHelm::of(&json, revisions, chart, &capabilities)?;
        if absent_files.len() > options.helm.values_files() {
            return Err(PinError::ValuesFilesAbsent(app.id.clone(), text::list(absent_files)));
        }
        let mut request = options.helm.added_to(request);
        request.values.extend(inline);
        let chart = Chart::open(request).await?;
        let renderer = ChartRenderer { chart: &chart, key: &app.parser.key, renders: options.helm.renders, progress };
        let analysis = ChartAnalysis::of(renderer).await?;
        let cure = search_cure(renderer, &analysis).await?;

        let mut obstacles = Vec::new();
        if let Some(version) = version.filter(|version| !render_stable::names(version, &chart.version)) {
            obstacles
                .push(format!("Argo CD renders version {version} of the chart, and --chart is {}.", chart.version));
        }
        let has_cert_manager = capabilities.api_versions.iter().any(|api| api.starts_with("cert-manager.io/"));
        if !cure.issued(&analysis).is_empty() && !has_cert_manager {
            obstacles.push("The values below need cert-manager, and the cluster does not have it.".into());
        }
        let overridden = cure.overrides().into_iter().map(|it| it.path).filter(|path| chart.is_given(path)).collect();
        Ok(Self { analysis, cure, source: index, overridden, obstacles })
    }
}
