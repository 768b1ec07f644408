//! The most that an installation lets a runtime ask for.

use serde::Deserialize;

use super::Launch;
use crate::api::{
    Invalid,
    time::Timeout,
    units::{Cores, Memory},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Bounds {
    /// Each image must begin with one of these, if there are any.
    images: Vec<String>,
    /// Of the driver, and of each executor.
    max_cores: Option<Cores>,
    max_memory: Option<Memory>,
    max_idle_timeout: Option<Timeout>,
}

impl Bounds {
    pub(super) fn check(&self, launch: &Launch) -> Result<(), Invalid> {
        self.check_image("image", &launch.image)?;
        for (name, role) in [("driver", &launch.driver), ("executors", &launch.executor)] {
            let over = |field: &str, most: String| {
                Err(Invalid::new(format!("{name}.{field}"), format!("this installation allows at most {most}")))
            };
            if let Some(most) = self.max_cores.filter(|most| role.cores > *most) {
                return over("cores", most.to_string());
            }
            if let Some(most) = self.max_memory.filter(|most| role.heap.0 + role.overhead.0 > most.0) {
                return over("memory", format!("{most} with the overhead, which here is {}", role.overhead));
            }
            let spec = &role.template.spec;
            let mut images =
                spec.containers.iter().chain(spec.init_containers.iter().flatten()).flat_map(|it| &it.image);
            images.try_for_each(|image| self.check_image(&format!("{name}.podTemplate"), image))?;
        }
        Ok(())
    }

    fn check_image(&self, field: &str, image: &str) -> Result<(), Invalid> {
        if self.images.is_empty() || self.images.iter().any(|start| image.starts_with(start)) {
            return Ok(());
        }
        Err(Invalid::new(
            field,
            format!("this installation allows only images that begin with {}", self.images.join(" or ")),
        ))
    }

    /// The timeout that takes the place of one that is too long. To refuse it would refuse the schema's own default.
    pub fn cap(&self, Timeout(asked): Timeout) -> Option<Timeout> {
        self.max_idle_timeout.filter(|Timeout(most)| most.is_some_and(|most| asked.is_none_or(|asked| most < asked)))
    }
}
