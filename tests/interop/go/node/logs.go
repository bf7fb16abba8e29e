package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// containerLog keeps all that one run of a container has written.
type containerLog struct {
	mutex sync.Mutex
	lines []logLine
	// unfinished is the start of a line whose end has yet to come.
	unfinished string
	closed     bool
	// changed is closed and replaced to wake those who follow the log.
	changed chan struct{}
}

type logLine struct {
	at   time.Time
	text string
}

type logOptions struct {
	follow     bool
	previous   bool
	timestamps bool
	tailLines  uint64
	limitBytes uint64
	since      time.Time
}

func newContainerLog() *containerLog {
	return &containerLog{changed: make(chan struct{})}
}

func (l *containerLog) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	parts := strings.Split(l.unfinished+string(data), "\n")
	for _, text := range parts[:len(parts)-1] {
		l.lines = append(l.lines, logLine{time.Now(), text + "\n"})
	}
	l.unfinished = parts[len(parts)-1]
	l.wake()
	return len(data), nil
}

func (l *containerLog) close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.closed = true
	l.wake()
}

func (l *containerLog) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *containerLog) snapshot() (lines []logLine, closed bool, changed <-chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.lines, l.closed, l.changed
}

// copyTo calls flush whenever it has caught up.
func (l *containerLog) copyTo(ctx context.Context, out io.Writer, flush func(), options logOptions) error {
	lines, closed, changed := l.snapshot()
	next := len(lines) - int(min(options.tailLines, uint64(len(lines))))
	left := options.limitBytes
	for {
		for _, line := range lines[next:] {
			if line.at.Before(options.since) {
				continue
			}
			text := line.text
			if options.timestamps {
				text = line.at.UTC().Format(time.RFC3339Nano) + " " + text
			}
			written, err := io.WriteString(out, text[:min(left, uint64(len(text)))])
			if left -= uint64(written); err != nil || left == 0 {
				return err
			}
		}
		next = len(lines)
		if closed || !options.follow {
			return nil
		}
		flush()
		select {
		case <-changed:
			lines, closed, changed = l.snapshot()
		case <-ctx.Done():
			return nil
		}
	}
}

func wholeLog() logOptions {
	return logOptions{tailLines: math.MaxUint64, limitBytes: math.MaxUint64}
}

func parseLogOptions(query url.Values) (options logOptions, err error) {
	options = wholeLog()
	for name := range query {
		switch value := query.Get(name); name {
		case "follow":
			options.follow, err = strconv.ParseBool(value)
		case "previous":
			options.previous, err = strconv.ParseBool(value)
		case "timestamps":
			options.timestamps, err = strconv.ParseBool(value)
		case "tailLines":
			options.tailLines, err = strconv.ParseUint(value, 10, 64)
		case "limitBytes":
			options.limitBytes, err = strconv.ParseUint(value, 10, 64)
		case "sinceTime":
			options.since, err = time.Parse(time.RFC3339, value)
		case "sinceSeconds":
			var age time.Duration
			age, err = time.ParseDuration(value + "s")
			options.since = time.Now().Add(-age)
		default:
			return options, fmt.Errorf("the option %s is not supported", name)
		}
		if err != nil {
			return options, fmt.Errorf("%s: %w", name, err)
		}
	}
	return options, nil
}
