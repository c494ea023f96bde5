package join

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// joinPartitions joins a build side that did not fit in memory. The probe side
// goes to disk too, split alike, and each pair of partitions is joined by itself.
func (j *Hash) joinPartitions(file *spill.File, builds []spill.Part, out pipe.Sink) error {
	probes, _, err := spill.Collect(j.spec(file, &j.probe), j.probe.input, true)
	if err != nil {
		return err
	}
	total := 0
	for _, build := range builds {
		total += build.Len()
	}
	for i, build := range builds {
		part := *j
		part.level++
		// Splitting again gains little once one key holds most of the rows.
		switch splits := part.level <= spill.MaxLevel && build.Len() <= total/2; {
		case splits:
			err = part.joinParts(build, probes[i], out)
		case j.needsWholeBuildSide():
			part.probe.input = probes[i].Source(j.task, false)
			err = part.joinPaged(build, out)
		default:
			err = part.joinInChunks(build, probes[i], out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// needsWholeBuildSide reports whether chunks will not do. One cannot know whether another has a
// nearer row, and a search for any match must start from the left rows.
func (j *Hash) needsWholeBuildSide() bool {
	return j.node.Kind.IsAsOf() || len(j.node.Searches) > 0 && !j.node.Kind.YieldsRight() && j.probe.isLeft
}

// joinPaged is for a probe side whose order partitions would lose, or a build side
// that cannot be divided. It leaves the whole build side on disk, with its index.
func (j Hash) joinPaged(build spill.Part, out pipe.Sink) error {
	return spill.Paged(j.task, func(paged *pipe.Task) error {
		j.task, j.rows = paged, vector.NewStore(paged.Memory, plan.TypesOf(j.build.columns))
		err := paged.Serial(func(t *pipe.Thread) error {
			defer build.Free()
			return build.Emit(t, func(_ *pipe.Thread, b *vector.Batch) error { return j.rows.Append(b) })
		})
		if err != nil {
			return err
		}
		return j.joinInMemory(out)
	})
}

func (j *Hash) spec(file *spill.File, s *side) spill.Spec {
	return spill.Spec{
		Task: j.task, File: file, Columns: plan.TypesOf(s.columns), Keys: s.keys, Level: j.level,
		PerRow: j.indexBytesPerRow(),
	}
}

// indexBytesPerRow returns about what the indexes take for each build row, which may be far more than the row.
func (j *Hash) indexBytesPerRow() int {
	bytes := 12
	for _, search := range plannedSearches(j.node) {
		// Most rows have no NULL, and so are in few of the searches for one.
		if !search.Unknown {
			bytes += searchBytesPerRow
		}
	}
	return bytes
}

func (j Hash) joinParts(build, probe spill.Part, out pipe.Sink) error {
	j.build.input, j.probe.input = build.Source(j.task, false), probe.Source(j.task, false)
	return j.Run(out)
}

// joinInChunks takes the build side a piece at a time, and reads the probe side
// again for each. A row can be judged only if it stays in memory while it meets
// all of the other side, so each tracked side takes its turn at being built.
func (j Hash) joinInChunks(build, probe spill.Part, out pipe.Sink) error {
	j.inMemory = true
	if j.probe.tracked {
		swapped := j
		swapped.build, swapped.probe = j.probe, j.build
		swapped.probe.tracked, swapped.skipPairs = false, j.build.tracked
		if err := swapped.joinInChunks(probe, build, out); err != nil || !j.build.tracked {
			return err
		}
		j.probe.tracked = false
	}
	// The rows are copied on their way to the indexes, which are made only once.
	const copies = 3
	for _, chunk := range build.Chunks(j.task.Memory.Comfortable()/copies, j.indexBytesPerRow()/copies) {
		if err := j.joinParts(chunk, probe, out); err != nil {
			return err
		}
	}
	return nil
}
