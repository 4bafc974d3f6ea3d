package vec

// A Matrix is a view of numbers stored row by row. Views share their Data.
type Matrix struct {
	Rows, Cols int
	Stride     int // from the start of one row to that of the next
	Data       []float32
}

// Stride returns a good stride for rows of cols numbers. It is an odd number of cache lines,
// since with an even one a column would crowd into a few of the cache's sets.
func Stride(cols int) int {
	const line = 16
	return ((cols+line-1)/line | 1) * line
}

// Reset makes m a matrix of zeros, in its old memory if that is large enough.
func (m *Matrix) Reset(rows, cols int) {
	m.Resize(rows, cols)
	clear(m.Data)
}

// Resize is Reset for a matrix that is about to be overwritten: its numbers are arbitrary.
func (m *Matrix) Resize(rows, cols int) {
	m.Rows, m.Cols, m.Stride = rows, cols, Stride(cols)
	size := rows * m.Stride
	if size > cap(m.Data) {
		m.Data = make([]float32, size+size/4)
	}
	m.Data = m.Data[:size]
}

// Row returns row i.
func (m *Matrix) Row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

// Slice returns a view of n rows, starting with row from.
func (m *Matrix) Slice(from, n int) Matrix {
	return Matrix{n, m.Cols, m.Stride, m.Data[from*m.Stride : (from+n)*m.Stride]}
}

// RowMatrix returns x as a matrix of one row.
func RowMatrix(x []float32) Matrix { return Matrix{1, len(x), len(x), x} }

// Transpose makes m the transpose of a, with which it must share no memory.
func (m *Matrix) Transpose(a Matrix) {
	m.Resize(a.Cols, a.Rows)
	for i := range a.Rows {
		for j, x := range a.Row(i) {
			m.Data[j*m.Stride+i] = x
		}
	}
}

// MulAdd adds a·b to c, which must not overlap them. It panics if the shapes disagree.
func MulAdd(c, a, b Matrix) {
	mustAgree(a.whole() && a.Rows == c.Rows && a.Cols == b.Rows)
	mulAdd(c, a.Data, a.Stride, 1, b)
}

// MulAddT adds aᵀ·b to c, which must not overlap them. It panics if the shapes disagree.
func MulAddT(c, a, b Matrix) {
	mustAgree(a.whole() && a.Cols == c.Rows && a.Rows == b.Rows)
	mulAdd(c, a.Data, 1, a.Stride, b)
}

// mulAdd works through b in panels that stay in the first-level cache while all rows of c pass by.
func mulAdd(c Matrix, a []float32, aRow, aCol int, b Matrix) {
	mustAgree(c.whole() && b.whole() && c.Cols == b.Cols)
	if c.Rows == 0 {
		return
	}
	const panelDepth = 96
	for k := 0; k < b.Rows; k += panelDepth {
		depth := min(panelDepth, b.Rows-k)
		for j := 0; j < c.Cols; {
			panel, cols := active.widePanel, active.wide
			if c.Cols-j < cols {
				panel, cols = active.narrowPanel, min(active.narrow, c.Cols-j)
			}
			panel(c.Data[j:], a[k*aCol:], b.Data[k*b.Stride+j:], c.Rows, cols, depth, c.Stride, aRow, aCol, b.Stride)
			j += cols
		}
	}
}

// whole reports whether all of m lies within its Data, which the assembly takes on trust.
func (m *Matrix) whole() bool {
	return m.Rows >= 0 && m.Cols >= 0 && m.Stride >= m.Cols && (m.Rows == 0 || (m.Rows-1)*m.Stride+m.Cols <= len(m.Data))
}

func mustAgree(ok bool) {
	if !ok {
		panic("vec: the shapes disagree")
	}
}
