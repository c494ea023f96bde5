package aggregate

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// pairMoments extends moments to pairs of a dependent y and an independent x.
type pairMoments struct {
	y, x     moments
	products float64 // of the deviations of the two
}

// addPairs is [addMoments] for pairs.
func addPairs(states []pairMoments, groups []int32, args [][]float64) error {
	ys, xs := args[0][:len(groups)], args[1][:len(groups)]
	for i, g := range groups {
		p, y, x := &states[g], ys[i], xs[i]
		count, ySum, xSum := p.x.count+1, p.y.sum+y, p.x.sum+x
		yOffset, xOffset, weight := float64(y*count)-ySum, float64(x*count)-xSum, 1/(count*p.x.count)
		yDeviations, xDeviations := p.y.deviations+yOffset*yOffset*weight, p.x.deviations+xOffset*xOffset*weight
		if yDeviations+xDeviations <= math.MaxFloat64 {
			p.y, p.x = moments{count, ySum, yDeviations}, moments{count, xSum, xDeviations}
			p.products += xOffset * yOffset * weight
		} else if err := p.add(y, x); err != nil {
			return err
		}
	}
	return nil
}

func (p *pairMoments) add(y, x float64) error {
	before := *p
	yOffset, xOffset := p.y.advance(y), p.x.advance(x)
	if before.x.count > 0 {
		weight := 1 / (p.x.count * before.x.count)
		p.y.deviations += yOffset * yOffset * weight
		p.x.deviations += xOffset * xOffset * weight
		p.products += xOffset * yOffset * weight
	}
	if !isFinite(p.x.sum) || !isFinite(p.y.sum) {
		p.products = math.NaN()
	}
	if err := p.y.settle(isFinite(before.y.sum) && isFinite(y)); err != nil {
		return err
	}
	return p.x.settle(isFinite(before.x.sum) && isFinite(x))
}

func (p *pairMoments) merge(other *pairMoments) error {
	p.products += other.products
	if n, m := p.x.count, other.x.count; n > 0 && m > 0 {
		p.products += n * m * (p.x.mean() - other.x.mean()) * (p.y.mean() - other.y.mean()) / (n + m)
	}
	if err := p.y.merge(&other.y); err != nil {
		return err
	}
	return p.x.merge(&other.x)
}

func (p *pairMoments) determination() (float64, bool) {
	if p.y.deviations == 0 {
		return 1, p.x.deviations != 0
	}
	return p.products * p.products / (p.x.deviations * p.y.deviations), p.x.deviations != 0
}

func regressionFuncs() []*function.Func {
	overPairs := func(name, doc string, t types.Type, result func(*pairMoments) (types.Value, error)) *function.Func {
		return &function.Func{
			Name: name, Args: []types.Type{types.Float8, types.Float8}, Result: t, Doc: doc,
			Aggregate: Fold[pairMoments]{AddAll: addPairs, Merge: (*pairMoments).merge, Result: result}.Aggregate(),
		}
	}
	// A statistic is NULL without any pair, and where it says that it is not defined.
	statistic := func(name, doc string, f func(p *pairMoments) (value float64, defined bool)) *function.Func {
		return overPairs(name, doc, types.Float8, func(p *pairMoments) (types.Value, error) {
			if value, defined := f(p); defined && p.x.count > 0 {
				return types.FloatValue(value), nil
			}
			return types.Null, nil
		})
	}
	return []*function.Func{
		overPairs("regr_count", "The number of pairs (y, x) without a NULL.", types.Int8,
			func(p *pairMoments) (types.Value, error) { return types.IntValue(int64(p.x.count)), nil }),
		statistic("regr_avgx", "The mean of x over the pairs (y, x).",
			func(p *pairMoments) (float64, bool) { return p.x.mean(), true }),
		statistic("regr_avgy", "The mean of y over the pairs (y, x).",
			func(p *pairMoments) (float64, bool) { return p.y.mean(), true }),
		statistic("regr_sxx", "The sum of the squared deviations of x over the pairs (y, x).",
			func(p *pairMoments) (float64, bool) { return p.x.deviations, true }),
		statistic("regr_syy", "The sum of the squared deviations of y over the pairs (y, x).",
			func(p *pairMoments) (float64, bool) { return p.y.deviations, true }),
		statistic("regr_sxy", "The sum of the products of the deviations of y and x.",
			func(p *pairMoments) (float64, bool) { return p.products, true }),
		statistic("covar_pop", "The covariance of a population.",
			func(p *pairMoments) (float64, bool) { return p.products / p.x.count, true }),
		statistic("covar_samp", "The covariance of a sample.",
			func(p *pairMoments) (float64, bool) { return p.products / (p.x.count - 1), p.x.count > 1 }),
		statistic("corr", "The correlation coefficient.", func(p *pairMoments) (float64, bool) {
			return p.products / math.Sqrt(p.x.deviations*p.y.deviations), p.x.deviations != 0 && p.y.deviations != 0
		}),
		statistic("regr_r2", "The square of the correlation coefficient.", (*pairMoments).determination),
		statistic("regr_slope", "The slope of the least-squares line through the pairs (y, x).",
			func(p *pairMoments) (float64, bool) { return p.products / p.x.deviations, p.x.deviations != 0 }),
		statistic("regr_intercept", "Where the least-squares line through the pairs (y, x) meets x = 0.", func(p *pairMoments) (float64, bool) {
			return (p.y.sum - p.x.sum*p.products/p.x.deviations) / p.x.count, p.x.deviations != 0
		}),
	}
}
