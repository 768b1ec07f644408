//! Maven packages. `launch.sh` fetches them before the JVM starts, to put them on its system classpath: Spark's own
//! `spark.jars.packages` gives them a class loader in which Connect's executors cannot use formats such as Iceberg.

use serde_json::{Value, json};

use super::Launch;

const MAVEN_CENTRAL: &str = "https://repo1.maven.org/maven2/";

/// Whether this can be one part of `group:artifact:version`.
pub fn is_coordinate(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
}

impl Launch {
    /// Adds `group:artifact:version`, unless that artifact is there already in a version of the user's choosing. A
    /// fourth part, even an empty one, is a classifier, and says that the jar needs nothing else.
    pub(super) fn add_package(&mut self, package: String) {
        if !self.packages.iter().any(|known| known.split(':').take(2).eq(package.split(':').take(2))) {
            self.packages.push(package);
        }
    }

    /// What `launch.sh` needs to know, as environment variables.
    pub(super) fn package_env(&self) -> Vec<Value> {
        let settings = self.conf.get("spark.jars.ivySettings").map(|path| ("REKINDLE_IVY_SETTINGS", path.clone()));
        let cache = self.jar_cache.as_ref().map(|volume| ("REKINDLE_JAR_CACHE", format!("{volume}/.rekindle-jars")));
        let all = [("REKINDLE_PACKAGES", self.packages.join(" "))].into_iter().chain(settings).chain(cache);
        all.filter(|_| !self.packages.is_empty()).map(|(name, value)| json!({"name": name, "value": value})).collect()
    }

    pub(super) fn ivy_settings(&self) -> String {
        let given = self.dependencies.repositories.iter().flatten().map(String::as_str);
        let urls: Vec<_> =
            Some(given.collect()).filter(|given: &Vec<_>| !given.is_empty()).unwrap_or(vec![MAVEN_CENTRAL]);
        let resolvers = urls.iter().enumerate().map(|(index, url)| {
            let url = url.replace('&', "&amp;").replace('<', "%3C").replace('"', "%22");
            format!(r#"<ibiblio name="r{index}" m2compatible="true" useMavenMetadata="false" root="{url}"/>"#)
        });
        format!(
            r#"<ivysettings><settings defaultResolver="all"/><property name="ivy.maven.lookup.sources" value="false"/>
<property name="ivy.maven.lookup.javadoc" value="false"/>
<resolvers><chain name="all" returnFirst="true">{}</chain></resolvers></ivysettings>"#,
            resolvers.collect::<String>()
        )
    }
}
