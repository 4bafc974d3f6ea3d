package cli

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// trainTree grows a tree on the rows that data.train visits. The threshold is as in ctrSaved; see ctr.Curve.
func (a *app) trainTree(context.Context, *ctrData, *ctrFlags) (m ctrModel, threshold float64, err error) {
	return nil, 0, ad.Errorf(ad.Invalid, "--model c45 is not built yet")
}

// loadTree reverses the tree's marshal. It checks everything, since the bytes may be any.
func loadTree(*ctrSchema, []byte) (ctrModel, error) {
	return nil, ad.Errorf(ad.Invalid, "--model c45 is not built yet")
}
