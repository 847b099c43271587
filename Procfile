web: headbound serve --role ${HEADBOUND_WEB_ROLE:-all}
worker: headbound serve --role worker
