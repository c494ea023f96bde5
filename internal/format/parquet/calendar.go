package parquet

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Java's old date classes count the days before the Gregorian reform in the Julian
// calendar, and SQL counts all in the Gregorian. What the writer meant is the
// year, month and day, so those are kept.

var (
	gregorianReform = datetime.DateOf(1582, 10, 15)
	// Before this day, Java's old classes also give time zones other offsets than they had.
	standardTime = datetime.DateOf(1900, 1, 1)
	// julianOrigin is 1 March of the Julian year 0, so that a leap day ends its year.
	julianOrigin = datetime.DateOf(0, 2, 28)
)

// rebaseDate returns the Gregorian date with the year, month and day that a day has in the
// Julian calendar. A 29 February that only the Julian has becomes 1 March, as in Spark.
func rebaseDate(days int64) int64 {
	if days >= gregorianReform {
		return days
	}
	const daysInFourYears = 4*365 + 1
	elapsed := days - julianOrigin
	year := datetime.FloorDiv(4*elapsed+3, daysInFourYears)
	dayOfYear := elapsed - datetime.FloorDiv(daysInFourYears*year, 4)
	return datetime.DateOf(year, 3, 1) + dayOfYear
}

// fromJulian follows a conversion to dates or timestamps with their change of calendar.
func fromJulian(convert conversion) conversion {
	return func(l *leaf, dst, src *vector.Vector) error {
		if err := convert(l, dst, src); err != nil {
			return err
		}
		if !l.sqlType.Is(types.KindDate) {
			return rebaseTimestamps(l, dst.Int64s())
		}
		dates := dst.Int32s()
		for i, days := range dates {
			if datetime.IsFiniteDate(days) {
				dates[i] = int32(rebaseDate(int64(days)))
			}
		}
		return nil
	}
}

func rebaseTimestamps(l *leaf, timestamps []int64) error {
	for i, ts := range timestamps {
		if ts >= standardTime*datetime.Day || !datetime.IsFinite(ts) {
			continue
		}
		if l.hints&hintLocalZone != 0 {
			return pgerror.Unsupported("a timestamp before 1900 in the old calendar of Spark or Hive, outside UTC").
				WithHint("Write the file again with Spark's rebase modes set to CORRECTED.")
		}
		days, clock := datetime.Split(ts)
		timestamps[i] = rebaseDate(days)*datetime.Day + clock
	}
	return nil
}
