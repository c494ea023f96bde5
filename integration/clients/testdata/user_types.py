"""Reflects a table of every type with SQLAlchemy, copies a row through it, and makes types of its own."""

import sys

import sqlalchemy as sa
from psycopg.types.composite import CompositeInfo, register_composite
from sqlalchemy.dialects import postgresql

engine = sa.create_engine(sys.argv[1].replace("postgres://", "postgresql+psycopg://"))
with engine.connect() as connection:
    connection.execute(sa.text("SET timezone = 'UTC'"))
    driver = connection.connection.driver_connection
    register_composite(CompositeInfo.fetch(driver, "address"), driver)
    inspector = sa.inspect(connection)
    print(inspector.get_enums("*"))
    print([(d["name"], d["type"], d["nullable"], d["default"], d["collation"]) for d in inspector.get_domains()])

    people = sa.Table("people", sa.MetaData(), autoload_with=connection)
    for column in people.columns:
        print(column.name, repr(column.type))
    row = dict(connection.execute(people.select().where(people.c.id == 1)).mappings().one())
    row.update(id=9, name="Berg", zips=None)
    print(connection.execute(people.insert().values(row).returning(people)).one())
    query = sa.select(people.c.id).where(people.c.mood > "bored", people.c.ages.contains(3)).order_by(people.c.id)
    print(connection.execute(query).all())

    metadata = sa.MetaData()
    tasks = sa.Table(
        "tasks",
        metadata,
        sa.Column("state", sa.Enum("open", "done", name="state")),
        sa.Column("effort", postgresql.DOMAIN("effort", sa.Integer, check="VALUE > 0")),
    )
    metadata.create_all(connection)
    connection.execute(tasks.insert(), [{"state": "done", "effort": 1}, {"state": "open", "effort": 2}])
    print(connection.execute(tasks.select().order_by(tasks.c.state)).all())
    metadata.drop_all(connection)
