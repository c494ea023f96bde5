package execution

import (
	"errors"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
)

// readingInterval is how often a share tells the coordinator how far its tasks are.
const readingInterval = 250 * time.Millisecond

// StartMeter begins to measure a task. traceparents are those of the query's record.
func (h *Host) StartMeter(traceparents []string, stage, task int) *activity.Meter {
	var parent string
	if stage < len(traceparents) {
		parent = traceparents[stage]
	}
	return activity.StartMeter(h.Name, stage, task, h.Telemetry.Resume(parent, "task"))
}

// failure returns err, unless it only says that no more rows were needed.
func failure(err error) error {
	if errors.Is(err, exchange.ErrUnwanted) || errors.Is(err, errOver) {
		return nil
	}
	return err
}

// readings returns one for each task that has started.
func (s *share) readings() (all []activity.Reading) {
	for _, t := range s.tasks {
		if meter := t.meter.Load(); meter != nil {
			all = append(all, meter.Read())
		}
	}
	return all
}

// sendReadings keeps the coordinator informed until the share ends.
func (s *share) sendReadings() error {
	ticker := time.NewTicker(readingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case <-ticker.C:
			s.send(report{Readings: s.readings()})
		}
	}
}
