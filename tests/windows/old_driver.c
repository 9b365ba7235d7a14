/* A CUDA driver that is too old to use, and so shows by its version that it was opened. */
__declspec(dllexport) int cuDriverGetVersion(int *version)
{
    *version = 11040;
    return 0;
}
