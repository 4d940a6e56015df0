//! One JavaScript runtime, and calls into it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{Document, Error, ErrorKind, Place, Result, Value};
use rquickjs::convert::Coerced;
use rquickjs::function::Rest;
use rquickjs::{
    Context, Ctx, Exception, Function, Module, Object, Persistent, Runtime, Value as Js,
};

use crate::convert::Converter;
use crate::modules::Modules;
use crate::{Host, Limits};

/// A quarter of a thread's stack, as a host may call into a second sandbox.
const STACK_BYTES: usize = 512 << 10;
/// So much of each call to the host counts as the script's time, so that a loop of calls ends too.
const CHARGED_WAIT: Duration = Duration::from_millis(10);

scoped_tls_hkt::scoped_thread_local!(static mut HOST: for<'a> &'a mut (dyn Host + 'a));

/// What the runtime's callbacks share with the call in progress.
struct Watch {
    deadline: Cell<Instant>,
    /// An error of the host's that the script must not get over.
    fatal: RefCell<Option<Error>>,
}

impl Watch {
    fn is_late(&self) -> bool {
        Instant::now() > self.deadline.get()
    }

    fn must_end(&self) -> bool {
        self.fatal.borrow().is_some() || self.is_late()
    }
}

/// A loaded module and all that it imports. It stays on one thread, and takes one call at a time.
pub struct Sandbox {
    /// Declared first, as it must be freed before the runtime.
    exports: Option<Persistent<Object<'static>>>,
    context: Context,
    modules: Modules,
    converter: Rc<Converter>,
    watch: Rc<Watch>,
    limits: Limits,
    is_spent: Cell<bool>,
}

impl Sandbox {
    /// Runs the module `main`. `read` gives the text of each module, by a name that has no `..`.
    pub fn new(
        main: &str,
        read: impl Fn(&str) -> Result<Arc<Document>> + 'static,
        limits: Limits,
    ) -> Result<Self> {
        let unstarted = |error| Error::fatal(format!("cannot start JavaScript: {error}"));
        let runtime = Runtime::new().map_err(unstarted)?;
        let context = Context::full(&runtime).map_err(unstarted)?;
        let (modules, converter) = (Modules::new(read), Converter::new(limits.memory));
        let watch = Rc::new(Watch { deadline: Instant::now().into(), fatal: None.into() });
        let watching = watch.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watching.must_end())));
        runtime.set_loader(modules.clone(), modules.clone());
        runtime.set_memory_limit(limits.memory);
        runtime.set_max_stack_size(STACK_BYTES);
        let mut sandbox = Self {
            exports: None,
            context,
            modules,
            converter,
            watch,
            limits,
            is_spent: false.into(),
        };
        let mut no_host =
            |_: &str, _| Err(Error::row("this cannot be used while scripts are loading"));
        sandbox.exports = Some(sandbox.guarded(&mut no_host, |ctx| {
            ctx.globals().set("callHost", sandbox.host_function(ctx)?)?;
            Ok(Persistent::save(ctx, Module::import(ctx, main)?.finish::<Object<'_>>()?))
        })?);
        Ok(sandbox)
    }

    /// Calls a function that the main module exports. What it throws is a `Row` error at its line.
    pub fn call(&self, function: &str, arguments: &[&Value], host: &mut dyn Host) -> Result<Value> {
        self.guarded(host, |ctx| {
            let exports = self.exports.clone().expect("it has loaded").restore(ctx)?;
            let arguments = arguments.iter().map(|value| self.converter.export(ctx, value));
            let arguments = Rest(arguments.collect::<rquickjs::Result<Vec<_>>>()?);
            self.converter.import(exports.get::<_, Function<'_>>(function)?.call((arguments,))?)
        })
    }

    /// Whether a call ran into a limit, which may have left the script in any state.
    pub fn is_spent(&self) -> bool {
        self.is_spent.get()
    }

    /// Where in a script an `Error` with this `stack` was made.
    pub fn place_of(&self, stack: &str) -> Option<Place> {
        self.modules.place_of(stack)
    }

    fn guarded<T>(
        &self,
        host: &mut dyn Host,
        work: impl FnOnce(&Ctx<'_>) -> rquickjs::Result<T>,
    ) -> Result<T> {
        self.watch.deadline.set(Instant::now() + self.limits.time);
        self.converter.given.borrow_mut().clear();
        let run = || self.context.with(|ctx| work(&ctx).map_err(|error| self.explain(&ctx, error)));
        let result = HOST.set(host, run);
        let Some(fatal) = self.watch.fatal.take() else { return result };
        Err(result.as_ref().err().and_then(Error::place).into_iter().fold(fatal, Error::at))
    }

    fn host_function<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Function<'js>> {
        let (watch, converter) = (self.watch.clone(), self.converter.clone());
        Function::new(
            ctx.clone(),
            move |ctx: Ctx<'js>, name: String, Rest(given): Rest<Js<'js>>| {
                let arguments = given.into_iter().map(|value| converter.import(value));
                let (arguments, asked) =
                    (arguments.collect::<rquickjs::Result<_>>()?, Instant::now());
                if watch.fatal.borrow().is_some() || asked > watch.deadline.get() {
                    return Err(Exception::throw_internal(&ctx, "interrupted"));
                }
                let answer = HOST.with(|host| host.call(&name, arguments));
                watch
                    .deadline
                    .update(|deadline| deadline + asked.elapsed().saturating_sub(CHARGED_WAIT));
                let answer = answer.map_err(|error| {
                    let thrown = Exception::throw_message(&ctx, &error.to_string());
                    watch.fatal.replace((error.kind() != ErrorKind::Row).then_some(error));
                    thrown
                })?;
                converter.export(&ctx, &answer)
            },
        )
    }

    fn explain(&self, ctx: &Ctx<'_>, error: rquickjs::Error) -> Error {
        let thrown = error.is_exception().then(|| ctx.catch());
        let is_late = self.watch.is_late();
        let stack = thrown.as_ref().and_then(Js::as_exception).and_then(Exception::stack);
        let text = thrown.as_ref().and_then(|it| it.get::<Coerced<String>>().ok());
        let text = text.map_or_else(|| error.to_string(), |Coerced(text)| text);
        // With no memory left even for an error, QuickJS throws null.
        let is_full =
            text == "InternalError: out of memory" || thrown.is_some_and(|it| it.is_null());
        self.is_spent.set(self.is_spent() || is_late || is_full);
        let error = if is_late {
            Error::row(format!("the script ran past its time limit of {:?}", self.limits.time))
        } else if is_full {
            Error::row(format!(
                "the script ran past its memory limit of {} MiB",
                self.limits.memory >> 20
            ))
        } else {
            Error::row(text.strip_prefix("Error: ").unwrap_or(&text))
        };
        let place = stack.and_then(|stack| self.place_of(&stack));
        place.iter().fold(error, Error::at)
    }
}
