package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// extent is how much a sheet holds.
type extent uint8

const (
	blank   extent = iota
	notes          // no row has two values
	tabular        // some row has
)

// choose returns the sheet of the given name, if there is a name. Otherwise it
// returns the first visible one that has values, unless another could as well be
// the table, and names the others that have values.
func (b *workbook) choose(name string) (chosen tab, passedOver []string, err error) {
	if name != "" {
		chosen, err = b.named(name)
		return chosen, nil, err
	}
	if len(b.tabs) == 1 {
		return b.tabs[0], nil, nil
	}
	chosen = b.tabs[0]
	var filled []string
	first, inDoubt := blank, false
	for _, t := range b.tabs {
		e, err := b.extentOf(t)
		if err != nil {
			return chosen, nil, err
		}
		if e != blank {
			filled = append(filled, t.name)
		}
		switch {
		case e == blank || t.hidden:
		case first == blank:
			chosen, first = t, e
		case e == tabular || first == notes:
			inDoubt = true
		}
	}
	if inDoubt || first == blank && len(filled) > 0 {
		return chosen, nil, pgerror.New(pgerror.BadCopyFileFormat,
			"it is not clear which sheet holds the table; set the option \"sheet\" to %s", listNames(filled))
	}
	return chosen, slices.DeleteFunc(filled, func(name string) bool { return name == chosen.name }), nil
}

func (b *workbook) named(name string) (tab, error) {
	var names []string
	for _, t := range b.tabs {
		if strings.EqualFold(t.name, name) {
			return t, nil
		}
		names = append(names, t.name)
	}
	return tab{}, pgerror.New(pgerror.BadCopyFileFormat,
		"there is no sheet \"%s\"; set the option \"sheet\" to %s", name, listNames(names))
}

var errEnough = errors.New("the rest of the sheet would tell nothing")

func (b *workbook) extentOf(t tab) (extent, error) {
	found, lastRow := blank, int32(0)
	_, err := b.scanCells(t, func(c *rawCell) error {
		switch {
		case len(c.value) == 0 && !c.hasFormula:
		case c.row == lastRow:
			return errEnough
		default:
			found, lastRow = notes, c.row
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return tabular, nil
	}
	return found, err
}

// listNames offers some sheets as the values of an option.
func listNames(names []string) string {
	const most = 20
	last := "'" + names[len(names)-1] + "'"
	others := names[:len(names)-1]
	if len(names) > most {
		others, last = names[:most], fmt.Sprintf("one of %d more", len(names)-most)
	}
	if len(others) == 0 {
		return last
	}
	return "'" + strings.Join(others, "', '") + "' or " + last
}
