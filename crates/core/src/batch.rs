//! Many snapshots at once, in the number type that they are stored in.

use ndarray::ArrayView2;

/// One snapshot a row. Large files are scored where they lie, without a copy in double precision.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the types say it")]
pub enum Batch<'a> {
    Bytes(ArrayView2<'a, u8>),
    Single(ArrayView2<'a, f32>),
    Double(ArrayView2<'a, f64>),
}

/// Evaluates an expression that is generic over [`Reading`] on the rows of a [`Batch`].
#[macro_export]
macro_rules! with_rows {
    ($batch:expr, |$rows:ident| $body:expr) => {
        match $batch {
            $crate::Batch::Bytes($rows) => $body,
            $crate::Batch::Single($rows) => $body,
            $crate::Batch::Double($rows) => $body,
        }
    };
}

/// A type that readings are stored in. Its default is zero.
pub trait Reading: Copy + Default + PartialEq + Into<f64> + Send + Sync {
    /// Calls `work` with the rows as a batch. Only types that a [`Batch`] lacks are copied.
    fn as_batch<R>(rows: ArrayView2<'_, Self>, work: impl FnOnce(Batch<'_>) -> R) -> R {
        work(Batch::Double(rows.mapv(Into::into).view()))
    }
}

macro_rules! reading {
    ($($type:ty $(: |$rows:ident| $batch:expr)?),*) => {$(
        impl Reading for $type {$(
            fn as_batch<R>($rows: ArrayView2<'_, Self>, work: impl FnOnce(Batch<'_>) -> R) -> R {
                work($batch)
            }
        )?}
    )*};
}

reading!(i8, i16, u16, i32, u32, bool: |rows| Batch::Bytes(rows.mapv(u8::from).view()));
reading!(u8: |rows| Batch::Bytes(rows), f32: |rows| Batch::Single(rows), f64: |rows| Batch::Double(rows));
