use base64::prelude::{BASE64_STANDARD, Engine};
use mig_core::{Build, Result};
use serde::Deserialize;

use super::{Authentication, set_authorization};
use crate::{Call, Client};

/// Sends a user name and password with every request.
#[derive(Deserialize)]
pub(super) struct Basic {
    /// The user's name.
    pub username: String,
    /// The password.
    #[serde(default)]
    pub password: String,
}

pub(super) fn build(options: Basic, _: &mut Build<'_>) -> Result<Box<dyn Authentication>> {
    Ok(Box::new(options))
}

impl Authentication for Basic {
    fn authorize(&self, call: &mut Call, _: &Client) -> Result<()> {
        let login = BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password));
        set_authorization(call, &format!("Basic {login}"))
    }
}
