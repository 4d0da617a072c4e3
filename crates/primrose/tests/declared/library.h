/* Versions that a header declares, for C and C++. LOW and HIGH are targets, and every CPU with HIGH has LOW. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((target_version(HIGH))) int level(void);
__attribute__((target_version("default"))) int level(void);
__attribute__((target_version(LOW))) int level(void);

int overruled(void);
int (*level_as_seen_by_library(void))(void);
#ifdef __cplusplus
}
#endif
