ARG BASE=php:8.3-cli
FROM ${BASE}

# The official image shuts out Debian's PHP packages, so there Composer comes from its makers.
# Elsewhere Debian's PHPUnit and PHP_CodeSniffer (gone from trixie) stand by for when no registry answers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git make python3 unzip \
    && if command -v php; then \
        curl -fsS https://getcomposer.org/installer -o /tmp/installer \
        && php /tmp/installer --install-dir=/usr/local/bin --filename=composer; \
    else \
        apt-get install -y --no-install-recommends php-cli php-bcmath php-curl php-sqlite3 composer phpunit \
            $(apt-cache pkgnames php-codesniffer); \
    fi \
    && rm -rf /var/lib/apt/lists/* /tmp/installer
