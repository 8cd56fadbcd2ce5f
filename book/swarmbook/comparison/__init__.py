"""A comparison of methods: its yardsticks, statistics, tables and plots."""
