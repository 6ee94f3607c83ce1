"""Object stores, PostgreSQL and Kafka."""
