//! Products of small dense matrices that live in plain slices, on one thread.

/// A slice seen as a matrix.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    shape: (usize, usize),
    strides: (isize, isize),
}

impl<'a> View<'a> {
    /// The whole rows of `width` values that the slice holds.
    pub fn new(values: &'a [f32], width: usize) -> Self {
        Self { values, shape: (values.len().checked_div(width).unwrap_or(0), width), strides: (width as isize, 1) }
    }

    pub fn transposed(self) -> Self {
        Self { values: self.values, shape: (self.shape.1, self.shape.0), strides: (self.strides.1, self.strides.0) }
    }
}

/// `into = A B`
pub fn set(into: &mut [f32], a: View, b: View) {
    multiply(into, 0.0, a, b);
}

/// `into += A B`
pub fn add(into: &mut [f32], a: View, b: View) {
    multiply(into, 1.0, a, b);
}

fn multiply(into: &mut [f32], kept: f32, a: View, b: View) {
    let ((rows, inner), columns) = (a.shape, b.shape.1);
    assert!(inner == b.shape.0 && Some(into.len()) == rows.checked_mul(columns), "shapes must agree");
    // SAFETY: a view's shape and strides reach only its slice, `into` holds exactly the rows of the product,
    // and being borrowed mutably it overlaps neither factor.
    unsafe {
        matrixmultiply::sgemm(
            rows,
            inner,
            columns,
            1.0,
            a.values.as_ptr(),
            a.strides.0,
            a.strides.1,
            b.values.as_ptr(),
            b.strides.0,
            b.strides.1,
            kept,
            into.as_mut_ptr(),
            columns as isize,
            1,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_plain_and_transposed_views() {
        let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        let (a, mut small, mut large) = (View::new(&values, 3), [f32::NAN; 4], [1.0; 9]);
        set(&mut small, a, a.transposed());
        add(&mut large, a.transposed(), a);
        assert_eq!(small, [14.0, 32.0, 32.0, 77.0]);
        assert_eq!(large, [18.0, 23.0, 28.0, 23.0, 30.0, 37.0, 28.0, 37.0, 46.0]);
    }
}
