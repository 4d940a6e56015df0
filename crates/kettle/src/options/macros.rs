/// Declares structs of options. Each option has a one-line label, a type that is a
/// [`Setting`](crate::options::Setting), and a path. After `or` comes the text to take where the
/// file has none, and after `new` the text that only a new step starts with.
///
/// ```
/// mig_kettle::options! {
///     /// Waits.
///     struct Pause {
///         /// Seconds
///         seconds: i64 = "time/seconds" or "5",
///     }
/// }
/// ```
#[macro_export]
macro_rules! options {
    ($(
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident {$(
            #[doc = $label:literal]
            $option:ident: $ty:ty = $path:literal $(or $default:literal)? $(new $initial:literal)?,
        )*}
    )*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone)]
        $visibility struct $name {$(
            #[doc = $label]
            pub $option: $ty,
        )*}

        impl $crate::options::Setting for $name {
            #[allow(unused_variables, reason = "some steps have no options")]
            fn read(at: $crate::options::At<'_>, reading: &mut $crate::options::Reading<'_>) -> Self {
                let absent = $crate::Element { span: at.parent.span.clone(), ..Default::default() };
                let parent = at.parent.find(at.path).unwrap_or(&absent);
                Self {$(
                    $option: $crate::options::Setting::read(
                        $crate::options::At {
                            parent,
                            path: $path,
                            label: const { $label.trim_ascii() },
                            default: concat!("" $(, $default)?),
                        },
                        reading,
                    ),
                )*}
            }

            fn shape() -> $crate::options::Shape {
                $crate::options::Shape::Group(vec![$(
                    $crate::options::Described {
                        path: $path,
                        label: const { $label.trim_ascii() },
                        default: concat!("" $(, $default)?),
                        initial: concat!("" $(, $default)? $(, $initial)?),
                        shape: <$ty as $crate::options::Setting>::shape(),
                    },
                )*])
            }
        }
    )*};
}

/// Declares enums that are options, with the words for each variant. The first is the default, and
/// any other word is refused.
#[macro_export]
macro_rules! choices {
    ($(
        $(#[doc = $doc:literal])*
        $visibility:vis enum $name:ident {
            $($variant:ident = $word:literal $(| $alias:literal)*,)*
        }
    )*) => {$(
        $(#[doc = $doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        $visibility enum $name {$(
            #[doc = concat!("`", $word, "`")]
            $variant,
        )*}

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str([$($word),*][*self as usize])
            }
        }

        impl $crate::options::Setting for $name {
            fn read(at: $crate::options::At<'_>, reading: &mut $crate::options::Reading<'_>) -> Self {
                [$(Self::$variant),*][$crate::options::choose(at, reading, &[$(&[$word $(, $alias)*]),*])]
            }

            fn shape() -> $crate::options::Shape {
                $crate::options::Shape::Choice(vec![$($word),*])
            }
        }
    )*};
}
