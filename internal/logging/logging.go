// Package logging sends the logs of Nestling and of its Kubernetes libraries through zap.
package logging

import (
	"fmt"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// From verbosity 6 on, client-go logs requests, and with them Secrets.
const maxVerbosity = 5

// Start logs JSON lines to standard error, down to the given verbosity.
func Start(verbosity int8) error {
	if verbosity < 0 || verbosity > maxVerbosity {
		return fmt.Errorf("--verbosity is %d; use 0 to %d", verbosity, maxVerbosity)
	}
	config := zap.NewProductionConfig()
	config.Level = zap.NewAtomicLevelAt(zapcore.Level(-verbosity))
	config.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	config.DisableStacktrace = true
	logger, err := config.Build()
	if err != nil {
		return err
	}
	use(zapr.NewLogger(logger))
	return nil
}

// Silence drops the libraries' logs, for commands that speak to a person.
func Silence() { use(logr.Discard()) }

func use(logger logr.Logger) {
	log.SetLogger(logger)
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true))
}
