// Package elementary computes exponentials, logarithms and trigonometric
// functions that are, all but very rarely, the float nearest the true value.
//
// PostgreSQL takes these from the C library, which is as accurate, and prints
// every digit. Go's math package is often a unit or more off in the last place,
// so that log10(1000) would be 2.9999999999999996. Here the work is done in
// pairs of floats, to about 66 bits, and rounded once.
//
// Special cases are those of package math.
package elementary

import "math"

// pair is the number hi+lo, where hi is that sum rounded to a float.
type pair struct{ hi, lo float64 }

// sum returns a+b exactly.
func sum(a, b float64) pair {
	hi := a + b
	fromB := hi - a
	return pair{hi, (a - (hi - fromB)) + (b - fromB)}
}

// normal is sum for an a that is no smaller than b.
func normal(a, b float64) pair {
	hi := a + b
	return pair{hi, b - (hi - a)}
}

// product returns a*b exactly.
func product(a, b float64) pair {
	hi := float64(a * b) // the conversion forbids fusing this with a later addition
	return pair{hi, math.FMA(a, b, -hi)}
}

func (p pair) neg() pair { return pair{-p.hi, -p.lo} }

func (p pair) add(q pair) pair {
	s := sum(p.hi, q.hi)
	return normal(s.hi, s.lo+p.lo+q.lo)
}

func (p pair) mul(q pair) pair {
	s := product(p.hi, q.hi)
	return normal(s.hi, s.lo+p.hi*q.lo+p.lo*q.hi)
}

func (p pair) div(q pair) pair {
	first := p.hi / q.hi
	return normal(first, p.add(q.mul(pair{hi: -first})).hi/q.hi)
}

func (p pair) sqrt() pair {
	root := math.Sqrt(p.hi)
	return normal(root, p.add(product(root, -root)).hi/(2*root))
}

// taylor sums the terms x^n/n! with the weights that repeat every four terms.
// It is slow, and fills the tables.
func taylor(x pair, weights [4]float64) (total pair) {
	term := pair{hi: 1}
	for n := range 30 {
		total = total.add(term.mul(pair{hi: weights[n%4]}))
		term = term.mul(x).div(pair{hi: float64(n + 1)})
	}
	return total
}
