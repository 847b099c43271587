BEGIN TRANSACTION;
CREATE TABLE budgets (
    installation BIGINT NOT NULL, name TEXT NOT NULL,
    "limit" BIGINT NOT NULL, remaining BIGINT NOT NULL,
    reset DOUBLE PRECISION NOT NULL, seen_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (installation, name));
INSERT INTO "budgets" VALUES(7,'core',5000,4000,1700000060.0,1700000000.0);
CREATE TABLE inbox (
    installation BIGINT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    generation BIGINT NOT NULL, due_at DOUBLE PRECISION, wake_at DOUBLE PRECISION,
    priority INTEGER NOT NULL, notes TEXT NOT NULL, deliveries TEXT NOT NULL,
    taken_notes TEXT NOT NULL DEFAULT '', taken_deliveries TEXT NOT NULL DEFAULT '',
    attempt INTEGER NOT NULL DEFAULT 0,
    topics_digest TEXT NOT NULL DEFAULT '', green BOOLEAN NOT NULL DEFAULT FALSE,
    run TEXT, worker TEXT, lease_until DOUBLE PRECISION, signals_seen BIGINT,
    PRIMARY KEY (installation, kind, key));
INSERT INTO "inbox" VALUES(7,'toy','green',1,NULL,NULL,2,'','','','',0,'91e007e632c38503047c0775f6e4abfb',1,NULL,NULL,NULL,NULL);
INSERT INTO "inbox" VALUES(7,'toy','interrupted',1,NULL,NULL,2,'','',char(30)||'"taken"'||char(10),char(30)||'"delivery-interrupted"'||char(10),0,'',0,'19ccad55f7e340959eb1b91795f9d8b0','w1',1700000010.0,0);
INSERT INTO "inbox" VALUES(7,'toy','waiting',1,1700000000.0,NULL,1,char(30)||'"asked"'||char(10),char(30)||'"delivery-last"'||char(10),'','',0,'',0,NULL,NULL,NULL,NULL);
CREATE TABLE ledger (
    installation BIGINT NOT NULL, id TEXT NOT NULL,
    run_id TEXT NOT NULL, stage TEXT NOT NULL, agent TEXT NOT NULL,
    started_at DOUBLE PRECISION NOT NULL, finished_at DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL, input_artifact TEXT NOT NULL, output_artifact TEXT NOT NULL,
    step TEXT NOT NULL, repository TEXT NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL,
    failure_kind TEXT NOT NULL, purpose TEXT NOT NULL, task_type TEXT NOT NULL, mode TEXT NOT NULL,
    role_version TEXT NOT NULL, cost DOUBLE PRECISION, human_minutes DOUBLE PRECISION,
    PRIMARY KEY (installation, id));
INSERT INTO "ledger" VALUES(7,'ra2f442539692497589ea6cec','change','push','agent',1700000000.0,1700000000.0,'ok','','','','','','','','','','','',NULL,NULL);
CREATE TABLE records (
    installation BIGINT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    tag TEXT NOT NULL, value TEXT NOT NULL, written_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (installation, kind, key));
INSERT INTO "records" VALUES(7,'kind','key','','{"text":"kept é"}',1700000000.0);
CREATE TABLE schema_version (version INTEGER PRIMARY KEY);
INSERT INTO "schema_version" VALUES(1);
CREATE TABLE signals (
    installation BIGINT NOT NULL, topic TEXT NOT NULL, note TEXT NOT NULL, sender TEXT NOT NULL,
    deliveries TEXT NOT NULL, pending BOOLEAN NOT NULL, round BIGINT NOT NULL,
    PRIMARY KEY (installation, topic, note, sender));
INSERT INTO "signals" VALUES(7,'branch:main','signalled','',char(30)||'"delivery-last"'||char(10),1,0);
CREATE TABLE watches (
    installation BIGINT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, topic TEXT NOT NULL,
    PRIMARY KEY (installation, kind, key, topic));
INSERT INTO "watches" VALUES(7,'toy','green','branch:main');
CREATE TABLE workers (
    id TEXT NOT NULL PRIMARY KEY, host TEXT NOT NULL, pid BIGINT NOT NULL,
    slots INTEGER NOT NULL, alive_until DOUBLE PRECISION NOT NULL);
INSERT INTO "workers" VALUES('w1','old-host',4321,16,1700000010.0);
CREATE INDEX inbox_by_due ON inbox (due_at);
CREATE INDEX inbox_by_run ON inbox (run) WHERE run IS NOT NULL;
CREATE INDEX inbox_by_line ON inbox (installation, priority, green, due_at)
    WHERE due_at IS NOT NULL AND run IS NULL;
CREATE INDEX watches_by_topic ON watches (installation, topic, kind, key);
CREATE INDEX signals_by_pending ON signals (pending);
CREATE INDEX signals_by_round ON signals (round);
CREATE INDEX records_by_tag ON records (kind, tag, installation, key);
CREATE INDEX records_by_kind ON records (kind, installation, key);
CREATE INDEX ledger_by_run ON ledger (installation, run_id, finished_at)
;
COMMIT;
