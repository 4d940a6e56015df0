use std::io::Cursor;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, MultiPart, SinglePart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{Message, SmtpTransport, Transport};
use mig_core::{Error, Result};
use mig_kettle::options::{Code, IfGiven, Password, Unsupported, Var};
use mig_kettle::{choices, files, options};

use super::{Entry, Turn};

choices! {
    pub enum Security { Ssl = "SSL", StartTls = "TLS" | "TLS 1.2", }
}

options! {
    pub struct Mail {
        /// To
        to: Var = "destination",
        /// Cc
        cc: Var = "destinationCc",
        /// Bcc
        bcc: Var = "destinationBCc",
        /// From
        from: Var = "replyto",
        /// The sender's name
        from_name: Var = "replytoname",
        /// Reply to
        reply_to: Var = "replyToAddresses",
        /// Subject
        subject: Var = "subject",
        /// Text
        text: Code = "comment",
        /// Send only that text
        is_bare: bool = "only_comment",
        /// It is HTML
        is_html: bool = "use_HTML",
        /// Priority
        priority: IfGiven<String> = "use_Priority?priority",
        /// Attach the result files of these types
        attached: IfGiven<Vec<String>> = "include_files?filetypes/filetype",
        /// In a zip file of this name
        zip_name: IfGiven<Var> = "zip_files?zip_name" or "attachments.zip",
        /// Embedded images
        _images: Unsupported = "embeddedimages",
        /// Server
        server: Var = "server",
        /// Port
        port: usize = "port",
        /// User
        user: IfGiven<Var> = "use_auth?auth_user",
        /// Password
        password: Password = "auth_password",
        /// Encryption
        security: IfGiven<Security> = "use_secure_auth?secureconnectiontype",
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::fatal(format!("cannot send the mail: {cause}"))
}

fn mailboxes(list: &str) -> Result<Vec<Mailbox>> {
    let addresses = list.split([' ', ',', ';']).filter(|it| !it.is_empty());
    addresses
        .map(|it| it.parse().map_err(|_| failure(format_args!("`{it}` is not an address"))))
        .collect()
}

impl Mail {
    fn body(&self, turn: &Turn<'_>) -> SinglePart {
        let (mut text, previous) = (turn.variables.substitute(&self.text), &turn.run.previous);
        if !self.is_bare {
            let (lines, result) =
                (previous.lines, if previous.failed { "failed" } else { "succeeded" });
            let report = format!(
                "\n\nJob: {}\nEntry: {}\nTime: {}\nThe entry before it {result}, with {} errors.\nLines read {}, written {}, input {}, output {}, updated {}, rejected {}.\n",
                turn.run.name,
                turn.name,
                turn.run.started_at,
                previous.errors,
                lines.read,
                lines.written,
                lines.input,
                lines.output,
                lines.updated,
                lines.rejected,
            );
            text += &if self.is_html {
                format!("<pre>{}</pre>", quick_xml::escape::escape(&report))
            } else {
                report
            };
        }
        if self.is_html { SinglePart::html(text) } else { SinglePart::plain(text) }
    }

    fn attachments(&self, turn: &Turn<'_>) -> Result<Vec<(String, Vec<u8>)>> {
        let wanted = turn
            .run
            .previous
            .files
            .iter()
            .filter(|file| self.attached.0.iter().flatten().any(|kind| *kind == file.kind));
        let named: Vec<_> = wanted
            .map(|file| {
                (
                    file.path.clone(),
                    file.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                )
            })
            .collect();
        match &self.zip_name.0 {
            Some(name) if !named.is_empty() => Ok(vec![(
                name.0.clone(),
                super::zip::pack(Cursor::new(Vec::new()), None, &named)?.into_inner(),
            )]),
            _ => named
                .into_iter()
                .map(|(path, name)| {
                    Ok((
                        name,
                        std::fs::read(&path)
                            .map_err(|error| files::failure("attach", &path, error))?,
                    ))
                })
                .collect(),
        }
    }

    fn message(&self, turn: &Turn<'_>) -> Result<Message> {
        let from = mailboxes(&self.from)?.pop().ok_or_else(|| failure("it has no sender"))?;
        let mut message = Message::builder()
            .from(Mailbox {
                name: Some(self.from_name.0.clone()).filter(|it| !it.is_empty()),
                ..from
            })
            .subject(&*self.subject);
        message = mailboxes(&self.to)?.into_iter().fold(message, |message, it| message.to(it));
        message = mailboxes(&self.cc)?.into_iter().fold(message, |message, it| message.cc(it));
        message = mailboxes(&self.bcc)?.into_iter().fold(message, |message, it| message.bcc(it));
        message = mailboxes(&self.reply_to)?
            .into_iter()
            .fold(message, |message, it| message.reply_to(it));
        if let Some(priority) = &self.priority.0 {
            message = message.raw_header(HeaderValue::new(
                HeaderName::new_from_ascii_str("Importance"),
                priority.clone(),
            ));
        }
        let bytes = ContentType::parse("application/octet-stream").expect("it is a type");
        let parts = self
            .attachments(turn)?
            .into_iter()
            .map(|(name, content)| Attachment::new(name).body(content, bytes.clone()));
        message
            .multipart(
                parts.fold(MultiPart::mixed().singlepart(self.body(turn)), MultiPart::singlepart),
            )
            .map_err(failure)
    }
}

impl Entry for Mail {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let mut transport = match self.security.0 {
            Some(Security::Ssl) => SmtpTransport::relay(&self.server).map_err(failure)?,
            Some(Security::StartTls) => {
                SmtpTransport::starttls_relay(&self.server).map_err(failure)?
            }
            None => SmtpTransport::builder_dangerous(&*self.server),
        };
        if self.port > 0 {
            transport = transport.port(self.port.try_into().map_err(failure)?);
        }
        if let Some(user) = &self.user.0 {
            transport =
                transport.credentials(Credentials::new(user.0.clone(), self.password.0.clone()));
        }
        transport.build().send(&self.message(turn)?).map(|_| true).map_err(failure)
    }
}
