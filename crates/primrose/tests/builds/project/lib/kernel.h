#ifdef __cplusplus
extern "C" {
#endif
void scale(int *__restrict to, const int *from, int by, int count);
int sign(int x);
int largest(int a, int b);
#ifdef __cplusplus
}
#endif
